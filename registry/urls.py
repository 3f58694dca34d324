from django.urls import path
from django.views.generic import TemplateView

app_name = "registry"
page = TemplateView.as_view(template_name="base.html")

urlpatterns = [
    path("templates/", page, name="templates"),
    path("templates/<slug:name>/", page, name="template"),
    path("templates/<slug:name>/versions/<int:number>/", page, name="version"),
    path("templates/<slug:name>/compare/", page, name="compare"),
    path("import/", page, name="import"),
    path("runs/", page, name="runs"),
    path("tokens/", page, name="tokens"),
]
