import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0012_server_needs_key"),
    ]

    operations = [
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField(default=uuid.uuid4, help_text="Its mark in the storage.")),
                (
                    "restored_from",
                    models.CharField(blank=True, help_text="The mark of its backup's site.", max_length=32),
                ),
                (
                    "secret_mark",
                    models.CharField(
                        blank=True,
                        help_text="Tells the secret key of the web process that started last.",
                        max_length=64,
                    ),
                ),
                ("scheduler_seen_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="worker",
            name="storage_fault",
            field=models.TextField(blank=True, help_text="Why it leaves dataset runs to other workers."),
        ),
    ]
