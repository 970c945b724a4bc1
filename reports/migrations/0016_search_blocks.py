from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0015_parts"),
    ]

    operations = [
        migrations.CreateModel(
            name="SearchBlock",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project", models.BigIntegerField()),
                ("first", models.BigIntegerField()),
                ("last", models.BigIntegerField()),
                (
                    "state",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Indexed"), (1, "Waiting"), (2, "Too Large")], default=1
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "state"], name="blocks_by_state")],
                "constraints": [models.UniqueConstraint(fields=("project", "last"), name="one_block_an_end")],
            },
        ),
    ]
