"""A frozen verdict names its own rubric and imports, and what outlives an undo names its criterion."""

from typing import Any

from django.db import migrations, models


def fill_verdicts(apps: Any, editor: Any) -> None:
    alias = editor.connection.alias
    verdicts = apps.get_model("reports", "FrozenVerdict").objects.using(alias)
    imports = apps.get_model("labeling", "Import").objects.using(alias).exclude(number=None).order_by("number")
    for verdict in verdicts.select_related("report", "version__judge"):
        report = verdict.report
        stood = imports.filter(project=report.project_id, created__lt=report.created).exclude(
            undone__lte=report.created
        )
        held = [
            each.number
            for each in stood
            if each.counts.get("human") or verdict.version.judge.name in each.raters.get("judge", ())
        ]
        verdicts.filter(pk=verdict.pk).update(rubric=report.rubric, imports=held)
    # PostgreSQL alters no table while checks of its foreign keys are pending.
    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("reports", "0009_past_answers")]

    operations = [
        migrations.AddField("frozenverdict", "rubric", models.PositiveIntegerField(default=1)),
        migrations.AddField("frozenverdict", "imports", models.JSONField(default=list)),
        migrations.RunPython(fill_verdicts),
        migrations.RemoveField("frozenreport", "rubric"),
        migrations.AddField("undonereference", "criterion", models.PositiveSmallIntegerField(default=1)),
        migrations.AddField("undonetry", "criterion", models.PositiveSmallIntegerField(default=1)),
    ]
