from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0024_layout_parts"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["change", "reviewer"], name="review_by_reviewer"),
        ),
    ]
