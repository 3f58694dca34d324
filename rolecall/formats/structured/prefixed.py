"""MLC's `conv_template`, and the Jinja that renders as it does."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from rolecall.errors import LoadError
from rolecall.formats.structured.schema import Fields, TokenId
from rolecall.layout import jinja
from rolecall.layout.jinja import Code, Piece, quoted

ROLES = ("user", "assistant", "tool")
FUNCTIONS = "{function_string}"

_THOUGHT_REMOVED = r"content.split('</think>')[-1].lstrip('\n')"
_FUNCTION = (
    "{'description': tool.function.description | default(none), "
    "'name': tool.function.name, 'parameters': tool.function.parameters}"
)


class Prefixed(Fields):
    name: str | None = None
    system_template: str = "{system_message}"
    system_message: str = ""
    system_prefix_token_ids: list[TokenId] | None = None
    add_role_after_system_message: bool = True
    roles: dict[str, str]
    role_templates: dict[str, str] | None = None
    messages: list[tuple[str, str]] = []
    seps: Annotated[list[str], Field(min_length=1, max_length=2)]
    role_content_sep: str = ""
    role_empty_sep: str = ""
    stop_str: list[str] = []
    stop_token_ids: list[TokenId] = []
    function_string: str = ""
    use_function_calling: bool = False
    strip_reasoning_in_history: bool = False

    @property
    def usable_roles(self) -> list[str]:
        return [role for role in ROLES if role in self.roles]

    def template_of(self, role: str) -> str:
        return (self.role_templates or {}).get(role, f"{{{role}_message}}")


def source_of(conv: Prefixed) -> str:
    """Without `system_prefix_token_ids`, which are added after tokenizing."""
    _check(conv)
    default = _pieces(conv.system_message, "", jinja.SYSTEM, Code("functions"))
    fill = Code("(functions if last.filled < 0 else '')" if _filling_roles(conv) else "functions")
    opening = jinja.expression(_pieces(conv.system_template, "{system_message}", jinja.SYSTEM, fill))
    turns = {f"message.role == {quoted(role)}": _turn(conv, role) for role in conv.usable_roles}
    return "\n".join(
        [
            *_functions(conv),
            *jinja.preamble(list(default), conv.messages, joiner=""),
            *_positions(conv),
            *jinja.assign("opening", opening),
            *jinja.write(Code("opening")),
            *jinja.each_turn(conv.usable_roles, jinja.choose(turns)),
            *jinja.choose(
                {"add_generation_prompt": jinja.write(conv.roles["assistant"], conv.role_empty_sep)}
            ),
        ]
    )


def _check(conv: Prefixed) -> None:
    if missing := [role for role in ROLES[:2] if role not in conv.roles]:
        raise LoadError(f"The field 'roles' has no {missing[0]!r}.")
    if unknown := [role for role, _ in conv.messages if role not in conv.usable_roles]:
        raise LoadError(f"A stored message is from {unknown[0]!r:.40}, which is not one of the roles.")
    fixed = [*conv.roles.values(), *conv.seps, conv.role_content_sep, conv.role_empty_sep]
    fixed += [text for _, text in conv.messages]
    is_twice = FUNCTIONS in conv.system_message and (
        FUNCTIONS in conv.system_template or _filling_roles(conv)
    )
    if is_twice or any(FUNCTIONS in text for text in fixed):
        raise LoadError(
            f"{FUNCTIONS} can be read in the system and role templates, or in system_message alone."
        )


def _filling_roles(conv: Prefixed) -> list[str]:
    return [role for role in conv.usable_roles if FUNCTIONS in conv.template_of(role)]


def _functions(conv: Prefixed) -> list[str]:
    if FUNCTIONS not in conv.system_template + conv.system_message and not _filling_roles(conv):
        return []
    each = jinja.write(
        Code("(', ' if not loop.first else '')"), Code(f"{_FUNCTION} | tojson(ensure_ascii=true)")
    )
    listed = [*jinja.write("["), *jinja.block("for tool in tools", each), *jinja.write("]")]
    given = {"tools is defined and tools is not none": listed}
    return jinja.block("set functions", jinja.choose(given, jinja.write(conv.function_string)))


def _positions(conv: Prefixed) -> list[str]:
    """The index of the last turn that takes the functions, and of the last question."""
    wanted = {"filled": _filling_roles(conv), "asked": ["user"] if conv.strip_reasoning_in_history else []}
    found = [
        line
        for name, roles in wanted.items()
        if roles
        for line in jinja.choose({f"message.role in {roles}": jinja.assign(f"last.{name}", "loop.index0")})
    ]
    start = jinja.assign("last", "namespace(filled=-1, asked=-1)")
    return [*start, *jinja.block("for message in turns", found)] if found else []


def _turn(conv: Prefixed, role: str) -> list[str]:
    lines = []
    if role == "assistant" and conv.strip_reasoning_in_history:
        is_old = "loop.index0 < last.asked and '</think>' in content"
        lines += jinja.choose({is_old: jinja.assign("content", _THOUGHT_REMOVED)})
    if conv.template_of(role) != f"{{{role}_message}}":
        # MLC wraps each part in the role's template, so joining the parts first would give other text.
        several = "message.content is not string and message.content and message.content | length > 1"
        lines += jinja.choose({several: jinja.refuse("Several content parts are not supported here.")})
    prefix: Piece = conv.roles[role] + conv.role_content_sep
    if not conv.add_role_after_system_message:
        prefix = Code(f"('' if loop.first and opening else {jinja.expression([prefix])})")
    fill = Code("(functions if loop.index0 == last.filled else '')")
    body = _pieces(conv.template_of(role), f"{{{role}_message}}", jinja.CONTENT, fill)
    return lines + jinja.write(prefix, *body, conv.seps[-1 if role == "assistant" else 0])


def _pieces(template: str, placeholder: str, value: Code, functions: Code) -> Iterator[Piece]:
    """Only the last place for the functions is filled."""
    for half, text in enumerate(template.rsplit(FUNCTIONS, 1)):
        yield functions if half else ""
        for index, part in enumerate(text.split(placeholder) if placeholder else [text]):
            yield from (value if index else "", part.replace(FUNCTIONS, ""))
