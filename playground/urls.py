from django.urls import include, path

from playground.views import actions, cases, changes, fragments, markers, pages, replies, reports
from registry.base.converters import NAME

app_name = "playground"

_of_a_version = [
    path("preview/", fragments.preview, name="preview"),
    path("vocabulary/", fragments.vocabulary, name="vocabulary"),
    path("prompt/", actions.prompt, name="prompt"),
    path("layout/", actions.layout, name="layout"),
    path("markers/", markers.listing, name="markers"),
    path("markers/add/", markers.add, name="add_markers"),
    path("controls/", actions.controls, name="controls"),
    path("format/", actions.format_sources, name="format"),
    path("convert/", actions.convert, name="convert"),
    path("save/", actions.save, name="save"),
    path("propose/", changes.propose, name="propose"),
    path("revise/", changes.revise, name="revise"),
    path("share/", actions.share, name="share"),
    path("findings/", reports.findings, name="findings"),
    path("comparison/", reports.comparison, name="comparison"),
    path("generate/", replies.generate, name="generate"),
    path("generate/reply/", replies.reply, name="reply"),
    path("generate/cancel/", replies.cancel, name="cancel_reply"),
    path("read-reply/", replies.read_reply, name="read_reply"),
    path("cases/", cases.listing, name="cases"),
    path("cases/load/", cases.load, name="load_case"),
    path("cases/save/", cases.save, name="save_case"),
    path("cases/pin/", cases.pin, name="pin_case"),
    path("cases/delete/", cases.delete, name="delete_case"),
]

urlpatterns = [
    path("", pages.index, name="index"),
    path(f"{NAME}/", pages.template, name="template"),
    path(f"{NAME}/versions/<int:number>/", include(_of_a_version)),
    path("shared/<slug:key>/", pages.shared, name="shared"),
]
