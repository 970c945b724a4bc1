from django.conf import settings
from django.db import migrations, models

ROLES = [(0, "auditor"), (1, "annotator"), (2, "reviewer"), (3, "admin")]


class Migration(migrations.Migration):
    dependencies = [("labeling", "0012_batch_days")]

    operations = [
        migrations.AddField("member", "by_group", models.BooleanField(default=False)),
        migrations.AlterField("link", "role", models.PositiveSmallIntegerField(choices=ROLES, null=True)),
        migrations.AlterField("member", "role", models.PositiveSmallIntegerField(choices=ROLES)),
        migrations.AlterField("token", "role", models.PositiveSmallIntegerField(choices=ROLES)),
        migrations.CreateModel(
            "Identity",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
                ("user", models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")),
            ],
            {"constraints": [models.UniqueConstraint(fields=("issuer", "subject"), name="one_account_an_identity")]},
        ),
    ]
