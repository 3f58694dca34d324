"""The variables that a server's flags may set. No server tells them, so only prompts can show them."""

import dataclasses
from collections.abc import Collection, Iterator

from rolecall.checks.variables import Setting, settings
from rolecall.conversation import Conversation
from rolecall.template import Template
from rolecall.template.probing import text_of


def guesses(template: Template) -> Iterator[tuple[str, Template]]:
    """The template as servers with other flags would run it, each with a remark that says so."""
    if template.variables:
        yield "It lacks the template's defaults.", dataclasses.replace(template, variables={})
    for setting in settings(template):
        yield f"It sets `{setting}`.", _with(template, setting)


def unshown(template: Template, conversations: Collection[Conversation]) -> list[str]:
    """The variables that the source reads, and that none of the conversations depends on."""
    texts = [text_of(template, each) for each in conversations]
    shown: dict[str, bool] = {}
    for setting in settings(template):
        changed = _with(template, setting)
        pairs = zip(conversations, texts, strict=True)
        shown[setting.name] = shown.get(setting.name) or any(text_of(changed, c) != t for c, t in pairs)
    return [name for name, is_shown in shown.items() if not is_shown]


def _with(template: Template, setting: Setting) -> Template:
    return dataclasses.replace(template, variables={**template.variables, setting.name: setting.value})
