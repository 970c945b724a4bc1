import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("labeling", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Judge",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150)),
                ("simulated", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judges",
                        to="labeling.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("provider", models.CharField(max_length=20)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("prompt", models.TextField(blank=True)),
                ("parameters", models.JSONField(default=dict)),
                ("fields", models.JSONField(default=list)),
                ("examples", models.JSONField(default=list)),
                ("edited", models.BooleanField(default=False)),
                ("tried", models.PositiveIntegerField(default=1)),
                ("author", models.CharField(max_length=150)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "judge",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="calibration.judge",
                    ),
                ),
                (
                    "rubric",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="labeling.rubric"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JudgeLabel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("trial", models.PositiveIntegerField(default=0)),
                ("value", models.CharField(max_length=100)),
                ("spent", models.BooleanField(default=False)),
                ("reason", models.TextField(blank=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="judge_labels", to="labeling.case"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="labels",
                        to="calibration.version",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="judge",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_judge_a_name"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("judge", "number"), name="one_version_a_number"),
        ),
        migrations.AddConstraint(
            model_name="judgelabel",
            constraint=models.UniqueConstraint(fields=("version", "trial", "case"), name="one_judge_label_a_case"),
        ),
    ]
