from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

TRANSPORT_ALIASES["files"] = "rolecall.site.file_broker:Transport"

app = Celery("rolecall", include=["workers.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
