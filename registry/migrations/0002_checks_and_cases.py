import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import registry.models.fields
from registry.migrations._triggers import forbid_updates


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="template",
            name="cases_revision",
            field=models.PositiveIntegerField(default=0, help_text="Counts the changes to its cases."),
        ),
        migrations.AddField(
            model_name="version",
            name="config_stops",
            field=registry.models.fields.ExactJSONField(
                default=dict, help_text="Each config file, and the stop IDs that it named."
            ),
        ),
        # SQLite has just rebuilt the table. Going back drops the column in place, so the trigger stays.
        migrations.RunPython(forbid_updates("registry_version").code, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(choices=[("import", "Import"), ("check", "Check")], max_length=20),
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "conversation",
                    registry.models.fields.ExactJSONField(help_text="A request body, with its `now`."),
                ),
                (
                    "ids",
                    registry.models.fields.ExactJSONField(help_text="Empty unless it is pinned.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "pinned_from",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="registry.version",
                    ),
                ),
                (
                    "template",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cases",
                        to="registry.template",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(fields=("template", "name"), name="case_name_is_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rules_revision", models.CharField(max_length=71)),
                ("cases_revision", models.PositiveIntegerField()),
                ("result", registry.models.fields.ExactJSONField(help_text="The report.", null=True)),
                (
                    "cases",
                    registry.models.fields.ExactJSONField(
                        help_text="Each case's name, and a hash of its conversation and IDs.", null=True
                    ),
                ),
                ("errors", models.PositiveIntegerField(null=True)),
                ("warnings", models.PositiveIntegerField(null=True)),
                (
                    "run",
                    models.OneToOneField(
                        help_text="The latest try.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="registry.run",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="checks",
                        to="registry.version",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("version", "rules_revision", "cases_revision"), name="check_is_unique"
                    )
                ],
            },
        ),
    ]
