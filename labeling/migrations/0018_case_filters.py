from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0017_drawn_leases"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("typology__gt", "")), fields=["project", "typology"], name="cases_by_typology"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(condition=models.Q(("body", "{}")), fields=["project"], name="cases_without_content"),
        ),
    ]
