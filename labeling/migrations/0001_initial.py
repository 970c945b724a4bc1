import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255)),
                ("key", models.BigIntegerField()),
                ("typology", models.CharField(blank=True, max_length=255)),
                ("system", models.CharField(blank=True, max_length=255)),
                ("task_id", models.CharField(blank=True, max_length=255)),
                ("cluster", models.CharField(blank=True, max_length=255)),
                ("truth", models.CharField(blank=True, max_length=100)),
                ("truth_source", models.CharField(blank=True, max_length=150)),
                ("draw", models.BigIntegerField()),
                ("position", models.BigIntegerField()),
                ("wanted", models.PositiveSmallIntegerField(default=1)),
                ("votes", models.PositiveIntegerField(default=0)),
                (
                    "status",
                    models.PositiveSmallIntegerField(
                        choices=[
                            (0, "unlabelled"),
                            (1, "labelled"),
                            (2, "conflict"),
                            (3, "tie"),
                            (4, "can’t tell"),
                            (5, "adjudicated"),
                            (6, "excluded"),
                        ],
                        default=0,
                    ),
                ),
                ("body", models.TextField(default="{}")),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(allow_unicode=True, max_length=60, unique=True)),
                ("name", models.CharField(max_length=120)),
                ("labels", models.JSONField()),
                ("ordinal", models.BooleanField(default=False)),
                ("thresholds", models.JSONField(default=dict)),
                ("seed", models.PositiveIntegerField(default=0)),
                ("simulated", models.BooleanField(default=False)),
                ("known_fields", models.JSONField(default=list)),
                ("fields", models.JSONField(default=list)),
                ("overlap", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("overlap_size", models.PositiveSmallIntegerField(default=2)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_case", models.BigIntegerField(default=0)),
                ("stamp", models.UUIDField(default=uuid.uuid4)),
                ("size", models.PositiveIntegerField(default=0)),
                ("labelled", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.PositiveSmallIntegerField(choices=[(1, "annotator"), (2, "reviewer"), (3, "admin")])),
                ("joined", models.DateTimeField(default=django.utils.timezone.now)),
                ("removed", models.BooleanField(default=False)),
                ("has_labelled", models.BooleanField(default=False)),
                ("shown_through", models.BigIntegerField(default=0)),
                ("holds_since", models.DateTimeField(null=True)),
                ("cursor", models.BigIntegerField(null=True)),
                (
                    "holds",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="labeling.case"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="labeling.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("first_admin", "First Admin"),
                            ("invitation", "Invitation"),
                            ("reset", "Reset"),
                            ("sign_in", "Sign In"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "annotator"), (2, "reviewer"), (3, "admin")], null=True
                    ),
                ),
                ("issuer", models.CharField(blank=True, max_length=150)),
                ("expires", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="labeling.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actor", models.CharField(max_length=150)),
                ("action", models.CharField(max_length=40)),
                ("detail", models.TextField(blank=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="labeling.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stored_cases",
                to="labeling.project",
            ),
        ),
        migrations.CreateModel(
            name="Rubric",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("text", models.TextField(blank=True)),
                ("definitions", models.JSONField()),
                ("changes_meaning", models.BooleanField(default=False)),
                ("note", models.TextField(blank=True)),
                ("author", models.CharField(max_length=150)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rubrics",
                        to="labeling.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HumanLabel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rater", models.CharField(max_length=150)),
                ("value", models.CharField(max_length=100)),
                ("note", models.TextField(blank=True)),
                ("blind", models.BooleanField(default=True)),
                ("adjudicated", models.BooleanField(default=False)),
                ("imported", models.BooleanField(default=False)),
                ("simulated", models.BooleanField(default=False)),
                ("seconds", models.FloatField(null=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("superseded", models.DateTimeField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="human_labels", to="labeling.case"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="human_labels", to="labeling.project"
                    ),
                ),
                (
                    "rubric",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="labeling.rubric",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("role", models.PositiveSmallIntegerField(choices=[(1, "annotator"), (2, "reviewer"), (3, "admin")])),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("issuer", models.CharField(max_length=150)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to="labeling.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Exposure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "seen",
                    models.CharField(choices=[("colleagues", "Colleagues"), ("answers", "Answers")], max_length=10),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="exposures", to="labeling.case"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exposures",
                        to="labeling.member",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("member", "case", "seen"), name="first_exposure_only")],
            },
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="one_membership"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("votes__lt", models.F("wanted"))), fields=["project", "position"], name="open_cases"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["project", "status", "key"], name="cases_by_status"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_case_a_name"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_case_a_key"),
        ),
        migrations.AddConstraint(
            model_name="rubric",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="one_rubric_a_number"),
        ),
        migrations.AddIndex(
            model_name="humanlabel",
            index=models.Index(
                condition=models.Q(("imported", False)), fields=["project", "rater", "id"], name="labels_by_rater"
            ),
        ),
        migrations.AddConstraint(
            model_name="humanlabel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("adjudicated", False), ("superseded", None)),
                fields=("case", "rater", "blind"),
                name="one_standing_label_a_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="humanlabel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("adjudicated", True), ("superseded", None)),
                fields=("case",),
                name="one_standing_ruling",
            ),
        ),
    ]
