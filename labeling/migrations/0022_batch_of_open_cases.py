from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0021_pending_changes"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="case",
            name="open_cases",
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("votes__lt", models.F("wanted"))),
                fields=["project", "position", "batch"],
                name="open_cases",
            ),
        ),
    ]
