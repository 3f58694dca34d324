"""A template's reply format, and what its parsers need."""

from contextlib import suppress
from typing import TYPE_CHECKING

from rolecall.errors import FieldError, RolecallError
from rolecall.render import isolation
from rolecall.replies import authored, response_templates
from rolecall.replies.derived import derive
from rolecall.replies.model import ReplyFormat
from rolecall.replies.parser import Language, control_tokens
from rolecall.replies.samples import Recipe

if TYPE_CHECKING:
    from rolecall.template import Template


def recipe_of(template: Template) -> Recipe:
    tokens = control_tokens(template.vocabulary, template.control_ids)
    stops = (*(tokens[each] for each in template.stop_ids if each in tokens), *template.stop_strings)
    return Recipe(template.sources, template.own_variables, template.roles, stops, frozenset(tokens.values()))


def derived_format(template: Template) -> ReplyFormat:
    try:
        return isolation.run_renders(derive, recipe_of(template))
    except RolecallError as error:
        return ReplyFormat(unsupported={"text": str(error)})


def format_of(template: Template) -> ReplyFormat:
    form, parts = derived_format(template), template.authored_reply_format
    for supplement in response_templates.supplements(template.response_template or {}, form):
        with suppress(FieldError):  # A finding tells of a response template that cannot be used.
            form = authored.applied(authored.parts_from(supplement), form)
    return authored.applied(parts, form) if parts else form


def language_of(template: Template, form: ReplyFormat | None = None) -> Language:
    tokens = control_tokens(template.vocabulary, template.control_ids)
    allowed = template.allow.get("assistant", ())
    stops = template.stop_ids, template.stop_strings
    return Language(form or template.reply_format, template.vocabulary, tokens, *stops, allowed)
