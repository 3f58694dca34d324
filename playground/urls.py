from django.urls import include, path

from playground.common_urls import patterns
from playground.views import actions, cases, changes, markers, pages, replies
from registry.base.converters import NAME

app_name = "playground"

_of_a_version = [
    *patterns,
    path("markers/add/", markers.add, name="add_markers"),
    path("save/", actions.save, name="save"),
    path("propose/", changes.propose, name="propose"),
    path("revise/", changes.revise, name="revise"),
    path("share/", actions.share, name="share"),
    path("generate/", replies.generate, name="generate"),
    path("generate/reply/", replies.reply, name="reply"),
    path("generate/cancel/", replies.cancel, name="cancel_reply"),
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
