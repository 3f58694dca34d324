from django.db import migrations

import registry.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0023_gateways"),
    ]

    operations = [
        migrations.AddField(
            model_name="version",
            name="layout_tools",
            field=registry.models.fields.ExactJSONField(
                help_text="How tools, calls and results are written.", null=True
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="layout_reasoning",
            field=registry.models.fields.ExactJSONField(help_text="How reasoning is written.", null=True),
        ),
    ]
