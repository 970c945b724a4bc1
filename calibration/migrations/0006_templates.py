"""A version can hold a user’s template and says when it came into force. A judge’s label can have a confidence."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("calibration", "0005_run_reasons")]

    operations = [
        migrations.AddField("judgelabel", "confidence", models.FloatField(null=True)),
        migrations.AddField("version", "in_force_since", models.DateTimeField(null=True)),
        migrations.AddField("version", "reading", models.JSONField(default=dict)),
        migrations.AddField("version", "system", models.TextField(blank=True, default="")),
        migrations.AlterField("version", "provider", models.CharField(max_length=100)),
    ]
