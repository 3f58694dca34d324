"""An edit of a version's content."""

import dataclasses
from typing import Any

import rolecall
from registry.base.api.errors import ApiError
from registry.base.api.shapes import Given, example
from rolecall.template import fields
from rolecall.template.content import OPTIONAL
from rolecall.template.schemas import with_content

# Null clears these, as in `Template.replace`. For any other field it is the same as leaving it out.
_CLEARED_BY_NULL = {*OPTIONAL, "reply_format"}


@with_content(but=["sources"], optional=True)
class _Replacements(Given):
    template: str | dict[str, str] | None = None
    """Jinja source, or several sources by name."""
    layout: str | dict[str, Any] | None = None
    """In place of `template`: a preset's name, or a layout as a version shows it."""
    reply_format: dict[str, Any] | None = None
    """Another name for `authored_reply_format`."""


class Edit(_Replacements):
    """The fields to replace. Roles, control IDs and allowed tags follow a new source unless given too."""

    model_config = example(stop_strings=["\n### User"])

    parsers: dict[str, dict[str, str]] | None = None
    """Each server's `tool` and `reasoning` parser, such as `{"vllm": {"tool": "hermes"}}`."""
    digest: str | None = None
    """The digest that the result must have. If it has another, nothing is saved."""

    def applied_to(self, parent: rolecall.Template) -> rolecall.Template:
        cleared = self.model_fields_set & _CLEARED_BY_NULL
        given: dict[str, Any] = {name: value for name, value in self if value is not None or name in cleared}
        if {"reply_format", "authored_reply_format"} <= given.keys():
            raise rolecall.FieldError(
                "Give either reply_format or authored_reply_format: they are one field."
            )
        expected = given.pop("digest", None)
        if (special_tokens := given.pop("special_tokens", None)) is not None:
            # A source reads them as variables, so the same names are barred.
            parent = dataclasses.replace(parent, special_tokens=fields.variables(special_tokens))
        content = parent.replace(**given)
        if expected not in (None, content.digest):
            message = f"This edit gives the digest {content.digest}, and not {expected:.80}."
            raise ApiError(409, "digest-differs", message)
        return content
