"""The `response_template` in a tokenizer's config: the one to import, and the one to export."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from rolecall.errors import FieldError, LoadError
from rolecall.formats import model_settings
from rolecall.template import Template, fields
lazy from rolecall.replies.response_templates import written
lazy from rolecall.template.replying import recipe_of
lazy from rolecall.template.response_proof import misreadings

KEY = "response_template"


class Exported(NamedTuple):
    value: Mapping[str, Any] | None
    notes: tuple[str, ...] = ()


def imported(template: Template, config: Mapping[str, Any]) -> Template:
    """One that an export wrote says nothing new, so the folder loads to the version's own digest."""
    try:
        given = fields.response_template(config[KEY]) if config.get(KEY) else None
    except FieldError as error:
        raise LoadError(f"In {model_settings.TOKENIZER}, {error}") from None
    is_ours = given and "start_anchor_pattern" in given and given == _written(template)
    return dataclasses.replace(template, response_template=given) if given and not is_ours else template


def own(template: Template) -> Mapping[str, Any] | None:
    """A version from before the field existed has it only among the model's settings.

    So has one that cleared it for misreading, and there it must not come back.
    """
    if template.response_template:
        return template.response_template
    kept = model_settings.values(template.model_settings, model_settings.TOKENIZER).get(KEY)
    return kept if kept and not _misreadings(template, kept) else None


def exported(template: Template) -> Exported:
    """The model's own if transformers reads the template's replies with it, or else one that is written."""
    given, form = template.response_template, template.reply_format
    if given and not _misreadings(template, given):
        return Exported(given)
    if not given and (proven := own(template)):
        return Exported(proven)
    if not (given or form.reasoning or form.calls):
        return Exported(None)
    written = _written(template)
    wrong = _misreadings(template, written) if written else None
    if wrong == {}:
        replaced = (
            f"The model's own `{KEY}` misreads this template's replies, so one that reads them is written."
        )
        return Exported(written, (replaced,) * bool(given))
    kept = "The model's own is kept, though it misreads some replies." if given else "None is written."
    said = f"No `{KEY}` was found with which transformers reads every sample reply. {kept}"
    return Exported(given, (said,))


def _misreadings(template: Template, given: Mapping[str, Any]) -> dict[str, str] | None:
    return misreadings(template, given)


def _written(template: Template) -> dict[str, Any] | None:
    return written(template.reply_format, sorted(recipe_of(template).stops))
