"""A version can hold a user’s template and says when it came into force. A judge’s label can have a confidence."""

from typing import Any

from django.db import migrations, models

PURPOSES = [
    ("label", "labels"),
    ("smoke", "smoke test"),
    ("repeat", "stability probe"),
    ("swap", "order probe"),
    ("recheck", "recheck"),
]


def fill(apps: Any, editor: Any) -> None:
    """Versions came into force in the order of their numbers, which decides between equal times."""
    versions = apps.get_model("calibration", "Version").objects.using(editor.connection.alias)
    first = versions.aggregate(first=models.Min("created"))["first"]
    versions.exclude(state="draft").update(in_force_since=first)
    # PostgreSQL alters no table while checks of its foreign keys are pending.
    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("calibration", "0005_run_reasons")]

    operations = [
        migrations.AddField("judgelabel", "confidence", models.FloatField(null=True)),
        migrations.AddField("version", "in_force_since", models.DateTimeField(null=True)),
        migrations.AddField("version", "reading", models.JSONField(default=dict)),
        migrations.AddField("version", "system", models.TextField(blank=True, default="")),
        migrations.AlterField("version", "provider", models.CharField(max_length=100)),
        migrations.AddField("judge", "former_names", models.JSONField(default=list)),
        migrations.AlterField("run", "purpose", models.CharField(choices=PURPOSES, default="label", max_length=10)),
        migrations.RunPython(fill),
    ]
