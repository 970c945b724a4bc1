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
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("label", "labels"),
                            ("repeat", "stability probe"),
                            ("swap", "order probe"),
                            ("recheck", "recheck"),
                        ],
                        default="label",
                        max_length=10,
                    ),
                ),
                ("trial", models.PositiveIntegerField(default=0)),
                ("swap", models.JSONField(default=list)),
                ("limit", models.PositiveIntegerField(null=True)),
                ("concurrency", models.PositiveIntegerField()),
                ("host", models.CharField(blank=True, max_length=200)),
                ("cap", models.FloatField()),
                ("spent", models.FloatField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "running"),
                            ("finished", "finished"),
                            ("cancelled", "cancelled"),
                            ("stopped", "stopped"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("total", models.PositiveIntegerField(default=0)),
                ("labelled", models.PositiveIntegerField(default=0)),
                ("failed", models.PositiveIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("author", models.CharField(max_length=150)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended", models.DateTimeField(null=True)),
                ("holder", models.CharField(blank=True, max_length=32)),
                ("held_until", models.DateTimeField(null=True)),
                ("slots", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Judge",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150)),
                ("simulated", models.BooleanField(default=False)),
                ("prices", models.JSONField(default=dict)),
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
            name="Reply",
            fields=[
                (
                    "label",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="reply",
                        serialize=False,
                        to="calibration.judgelabel",
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("host", models.CharField(max_length=200)),
                ("fingerprint", models.CharField(blank=True, max_length=200)),
                ("raw", models.TextField()),
                ("reasoning", models.TextField(blank=True)),
                ("input_tokens", models.PositiveIntegerField()),
                ("cached_tokens", models.PositiveIntegerField()),
                ("output_tokens", models.PositiveIntegerField()),
                ("cost", models.FloatField()),
                ("seconds", models.FloatField()),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cause", models.CharField(blank=True, db_default="", max_length=20)),
                ("detail", models.TextField(blank=True, db_default="")),
                ("raw", models.TextField(blank=True, db_default="")),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="labeling.case"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="calibration.run",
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
        migrations.AddField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="calibration.version"
            ),
        ),
        migrations.AddField(
            model_name="judgelabel",
            name="version",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="labels",
                to="calibration.version",
            ),
        ),
        migrations.AddConstraint(
            model_name="judge",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_judge_a_name"),
        ),
        migrations.AddField(
            model_name="reply",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="replies", to="calibration.run"
            ),
        ),
        migrations.AddIndex(
            model_name="question",
            index=models.Index(fields=["run", "cause", "id"], name="questions_in_order"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("judge", "number"), name="one_version_a_number"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state"], name="runs_by_state"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "running")), fields=("version", "purpose"), name="one_running_run"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("trial__gt", 0)), fields=("version", "trial"), name="one_run_a_trial"
            ),
        ),
        migrations.AddConstraint(
            model_name="judgelabel",
            constraint=models.UniqueConstraint(fields=("version", "trial", "case"), name="one_judge_label_a_case"),
        ),
    ]
