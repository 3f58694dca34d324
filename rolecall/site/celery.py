from celery import Celery

app = Celery("rolecall", include=["workers.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
