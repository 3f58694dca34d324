"""A FastChat conversation template, and the Jinja that renders as it does in a separator style."""

from collections.abc import Iterator, Mapping
from string import Formatter
from typing import Annotated

from pydantic import Field, StrictInt

from rolecall.errors import LoadError
from rolecall.formats.structured.schema import Fields, TokenId
from rolecall.formats.structured.styles import Style
from rolecall.layout import jinja
from rolecall.layout.jinja import Code, Piece, quoted

ROLES = ("user", "assistant")


class Styled(Fields):
    name: str = ""
    system_template: str = "{system_message}"
    system_message: str = ""
    roles: Annotated[tuple[str, ...], Field(min_length=2)] = ("USER", "ASSISTANT")
    messages: list[tuple[str, str | None]] = []
    offset: int = 0
    sep_style: str | StrictInt | None = "ADD_COLON_SINGLE"
    sep: str | None = "\n"
    sep2: str | None = None
    stop_str: str | list[str] | None = None
    stop_token_ids: list[TokenId] | None = None


def style_named(name: str, styles: Mapping[str, Style]) -> Style:
    if style := styles.get(name.strip().upper().removeprefix("SEPARATORSTYLE.")):
        return style
    raise LoadError(f"The sep_style {name!r:.40} cannot be rendered. These can: {', '.join(styles)}.")


def source_of(conv: Styled, style: Style, joiner: str) -> str:
    """`joiner` goes between a message's text parts."""
    body = [*_start(conv, style), *jinja.each_turn(ROLES, _turn(conv, style))]
    if style.strips:
        stripped = Code(f"prompt.rstrip({quoted(style.strips)})")
        body = [*jinja.block("set prompt", body), *jinja.write(stripped, *_filled("{sep}", conv, style))]
    reply = jinja.assign("turns", "turns + [{'role': 'assistant', 'content': ''}]")
    preamble = jinja.preamble([conv.system_message], list(_examples(conv)), joiner)
    return "\n".join([*preamble, *jinja.choose({"add_generation_prompt": reply}), *body])


def _examples(conv: Styled) -> Iterator[tuple[str, str]]:
    for label, text in conv.messages:
        if label not in conv.roles[:2]:
            raise LoadError(f"A stored message is from {label!r:.40}, which is not one of the two roles.")
        yield ROLES[conv.roles.index(label)], text or ""


def _start(conv: Styled, style: Style) -> list[str]:
    start = jinja.write(*_filled(style.start, conv, style))
    system = list(_system(conv.system_template))
    if style.needs == "system.text":
        return jinja.choose({"system.text": start}, jinja.write(style.otherwise))
    if style.needs == "opening" and not any(isinstance(piece, str) and piece for piece in system):
        return jinja.choose({"system.text": start}) if jinja.SYSTEM in system else []
    return start


def _turn(conv: Styled, style: Style) -> list[str]:
    def written(turn: str, opened: str, alt: str) -> list[str]:
        full, empty = (_filled(pattern.replace("{alt}", alt), conv, style) for pattern in (turn, opened))
        return jinja.choose({"content": jinja.write(*full)}, jinja.write(*empty))

    cases = {"loop.first": written(style.first, style.open, "{sep}")} if style.first else {}
    even = written(style.turn, style.open, "{sep}")
    odd = written(*(style.odd or (style.turn, style.open)), "{sep2}")
    cases |= {"loop.index0 % 2 == 0": even} if even != odd else {}
    user, assistant = map(quoted, conv.roles[:2])
    label = jinja.assign("label", f"{user} if message.role == 'user' else {assistant}")
    return [*(label if "{role}" in style.turn else []), *jinja.choose(cases, odd)]


def _filled(pattern: str, conv: Styled, style: Style) -> Iterator[Piece]:
    values: dict[str, Piece | None] = {
        "sep": conv.sep,
        "sep2": conv.sep2,
        "user": conv.roles[0],
        "assistant": conv.roles[1],
        "role": Code("label"),
        "content": Code(style.content),
        "round": Code(f"((loop.index0 / 2) | int{' + 1' * (conv.name == 'chatglm2')}) | string"),
    }
    for text, name, _, _ in Formatter().parse(pattern):
        yield text
        if name == "system":
            yield from _system(conv.system_template)
        elif name:
            if (value := values[name]) is None:
                raise LoadError(f"The sep_style {conv.sep_style!r} cannot be rendered without {name}.")
            yield value


def _system(template: str) -> Iterator[Piece]:
    """The servers fill it with `str.format`, so doubled braces are single ones."""
    advice = "Only {system_message} can be filled in. Double any other brace."
    try:
        parsed = list(Formatter().parse(template))
    except ValueError:
        raise LoadError(f"The system template has a lone brace. {advice}") from None
    for text, name, spec, conversion in parsed:
        yield text
        if name is not None:
            if name != "system_message" or spec or conversion:
                raise LoadError(f"The system template cannot format {name!r:.40} that way. {advice}")
            yield jinja.SYSTEM
