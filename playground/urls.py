from django.urls import include, path

from playground.views import actions, fragments, pages

app_name = "playground"

_of_a_version = [
    path("preview/", fragments.preview, name="preview"),
    path("vocabulary/", fragments.vocabulary, name="vocabulary"),
    path("prompt/", actions.prompt, name="prompt"),
    path("layout/", actions.layout, name="layout"),
    path("controls/", actions.controls, name="controls"),
    path("format/", actions.format_sources, name="format"),
    path("convert/", actions.convert, name="convert"),
    path("save/", actions.save, name="save"),
    path("share/", actions.share, name="share"),
]

urlpatterns = [
    path("", pages.index, name="index"),
    path("<slug:name>/", pages.template, name="template"),
    path("<slug:name>/versions/<int:number>/", include(_of_a_version)),
    path("shared/<slug:key>/", pages.shared, name="shared"),
]
