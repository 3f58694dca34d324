from django.urls import path

from registry.base.converters import NAME
from registry.model_runs.pages import model_runs, weights

urlpatterns = [
    path(f"templates/{NAME}/weights/", weights.edit, name="weights"),
    path("model-runs/new/", model_runs.start, name="model-run-new"),
    path("model-runs/<int:run_id>/", model_runs.run_page, name="model-run"),
]
