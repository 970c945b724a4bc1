from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0010_criteria"),
    ]

    operations = [
        migrations.AddField(
            model_name="frozenverdict",
            name="unanswered",
            field=models.FloatField(null=True),
        ),
    ]
