import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labeling", "0020_hidden_imports"),
    ]

    operations = [
        migrations.AlterField(
            model_name="case",
            name="project",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stored_cases",
                to="labeling.project",
            ),
        ),
    ]
