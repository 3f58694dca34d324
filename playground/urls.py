from django.urls import path
from django.views.generic import TemplateView

app_name = "playground"
page = TemplateView.as_view(template_name="base.html")
urlpatterns = [
    path("", page, name="index"),
    path("t/<path:name>/", page, name="template"),
]
