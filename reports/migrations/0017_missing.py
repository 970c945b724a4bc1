import json
from typing import Any

from django.db import migrations, models


def from_the_files(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    gated = apps.get_model("reports", "FrozenVerdict").objects.using(database).filter(verdict="gated")
    files = apps.get_model("reports", "FrozenFile").objects.using(database).filter(report__in=gated.values("report"))
    for file in files.iterator(1):
        document = json.loads(file.text)
        parts = {each.get("criterion", {"number": 1})["number"]: each for each in document.get("criteria", [document])}
        for verdict in gated.filter(report=file.report_id).select_related("version__judge__criterion"):
            judge = verdict.version.judge
            stated = parts[judge.criterion.number]["report"]["judges"]
            if own := next((stated[name] for name in (judge.name, *judge.former_names) if name in stated), None):
                gated.filter(pk=verdict.pk).update(missing=_missing(own["reasons"][0]))


def _missing(reason: dict[str, Any]) -> Any:
    if reason.get("step") == "improve" and reason["code"] in ("interval_wide", "recall_unproven"):
        return "margin"
    return (
        "judge_coverage" if (reason["code"], reason.get("step")) == ("too_few_labels", "run_judge") else reason["code"]
    )


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0016_search_blocks"),
    ]

    operations = [
        migrations.AddField(
            model_name="frozenverdict",
            name="missing",
            field=models.CharField(default="", max_length=30),
        ),
        migrations.RunPython(from_the_files, migrations.RunPython.noop),
    ]
