"""A template's name in a page's address."""

from django.urls import register_converter
from django.urls.converters import StringConverter


class _TemplateName(StringConverter):
    # Wider than a name, so that the page can say that there is no such template.
    regex = r"[-a-zA-Z0-9_]+(?:\.[-a-zA-Z0-9_]+)*"


register_converter(_TemplateName, "template")
NAME = "<template:name>"
