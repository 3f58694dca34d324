"""The actions that need no site."""

from django.urls import path

from playground.views import actions, following, fragments, markers, reports

patterns = [
    path("preview/", fragments.preview, name="preview"),
    path("vocabulary/", fragments.vocabulary, name="vocabulary"),
    path("prompt/", actions.prompt, name="prompt"),
    path("layout/", actions.layout, name="layout"),
    path("controls/", actions.controls, name="controls"),
    path("format/", actions.format_sources, name="format"),
    path("convert/", actions.convert, name="convert"),
    path("read-reply/", actions.read_reply, name="read_reply"),
    path("findings/", reports.findings, name="findings"),
    path("comparison/", reports.comparison, name="comparison"),
    path("details/", following.details, name="details"),
    path("places/", following.places, name="places"),
    path("values/", following.values, name="values"),
    path("beside/", following.beside, name="beside"),
    path("markers/", markers.listing, name="markers"),
]
