"""A case’s status and truth, and a project’s progress, become those of its one criterion."""

from typing import Any

from django.db import migrations, models
from django.db.models.functions import JSONArray, JSONObject


def move(apps: Any, editor: Any) -> None:
    alias = editor.connection.alias
    cases, criteria, projects = (
        apps.get_model("labeling", name).objects.using(alias) for name in ("Case", "Criterion", "Project")
    )
    cases.exclude(truth="").update(truths=JSONObject(truth=JSONArray("truth", "truth_source")))
    criteria.update(labelled=models.Subquery(projects.filter(pk=models.OuterRef("project")).values("labelled")))
    editor.execute(
        "INSERT INTO labeling_tally (criterion_id, case_id, votes, status) "
        "SELECT asked.id, one.id, one.votes, one.status FROM labeling_case one "
        "JOIN labeling_criterion asked ON asked.project_id = one.project_id WHERE one.status > 0 ORDER BY one.id"
    )
    # PostgreSQL alters no table while checks of its foreign keys are pending.
    editor.connection.check_constraints()


def owner(model: str) -> Any:
    return models.ForeignKey(model, models.CASCADE, db_index=False, related_name="tallies")


STATUSES = ["unlabelled", "labelled", "conflict", "tie", "can’t tell", "adjudicated", "excluded", "does not apply"]


class Migration(migrations.Migration):
    # That migration of reports reads the columns that this one removes.
    dependencies = [("labeling", "0010_no_stamps"), ("reports", "0005_late_cases")]

    operations = [
        migrations.AlterModelOptions("criterion", {"ordering": ["position", "number"]}),
        migrations.AddField("criterion", "number", models.PositiveSmallIntegerField(default=1)),
        migrations.AddField("criterion", "retired", models.BooleanField(default=False)),
        migrations.AddField("criterion", "may_not_apply", models.BooleanField(default=False)),
        migrations.AddField("criterion", "labelled", models.PositiveIntegerField(default=0)),
        migrations.AddConstraint(
            "criterion", models.UniqueConstraint(fields=("project", "number"), name="one_criterion_a_number")
        ),
        migrations.RemoveIndex("case", "cases_by_status"),
        migrations.AddField("case", "truths", models.JSONField(default=dict)),
        migrations.CreateModel(
            "Tally",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("criterion", owner("labeling.criterion")),
                ("case", owner("labeling.case")),
                ("votes", models.PositiveIntegerField()),
                ("status", models.PositiveSmallIntegerField(choices=list(enumerate(STATUSES)))),
            ],
            {"constraints": [models.UniqueConstraint(fields=("case", "criterion"), name="one_tally_a_criterion")]},
        ),
        migrations.AddIndex(
            "tally",
            models.Index(fields=["criterion", "status"], condition=models.Q(status__gt=0), name="tallies_by_status"),
        ),
        migrations.RunPython(move),
        migrations.RemoveField("case", "truth"),
        migrations.RemoveField("case", "truth_source"),
        migrations.RemoveField("case", "status"),
        migrations.RemoveField("project", "labelled"),
    ]
