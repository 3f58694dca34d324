"""Origins for text that is made from whole values: `str()`, `tojson`, and untraced operations."""

from collections.abc import Callable, Iterable, Sequence

from markupsafe import Markup

from rolecall import limits
from rolecall.io.prefixes import shared_start
from rolecall.origin import OWN, UNKNOWN, Origin
from rolecall.render import render_limits
from rolecall.render.spans import TEXT, are_plain, origins_of, spans_of, traced, with_spans

_SEQUENCES = (list, tuple)


def text_of(value: object) -> str:
    """`str(value)`, with origins."""
    if type(value) in TEXT:
        return value  # type: ignore[return-value]
    if isinstance(value, str):
        return traced(value, spans_of(value))
    if isinstance(value, dict | list | tuple):
        strings = strings_in(value)
        return serialized(str(value), strings, repr)
    return str(value)


def soft_text_of(value: object) -> str:
    """The same, except that Markup stays Markup."""
    return value if isinstance(value, str) else text_of(value)


def strings_in(value: object, sort_keys: bool = False) -> list[str]:
    """The keys and strings in a value, in the order in which they are written out."""
    strings: list[str] = []
    pending, room = [value], render_limits.current.get().size
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            strings.append(item)
            room -= len(item)
        else:
            # A list that holds one list many times over is small until it is written out.
            room -= 2
            if isinstance(item, dict):
                for key in reversed(sorted(item) if sort_keys else item):
                    pending += (item[key], key)
            elif isinstance(item, _SEQUENCES):
                render_limits.check_time()
                pending += reversed(item)
        if room < 0:
            raise limits.OUTPUT.error()
    return strings


def serialized(text: str, strings: Sequence[str], quote: Callable[[str], str]) -> str:
    """Spans for the written form of a value. If it holds any input, all of it is input."""
    # A plain render cannot tell whether it holds input, so it trusts none of it.
    if are_plain(strings) or OWN in (origins := origins_of(strings)):
        return text
    inputs = [origin for origin in origins if origin.kind == "input"]
    between = shared_input(inputs) if inputs else UNKNOWN
    spans, position = [], 0
    for string in filter(None, strings):
        quoted = quote(string)
        start = text.find(quoted, position)
        if start < 0:
            return traced(text, ((len(text), between),))
        own = spans_of(string)
        origin = own[0][1] if len(own) == 1 else _sole_origin(origins_of([string]))
        if start > position:
            spans.append((start - position, between))
        spans.append((len(quoted), between if inputs and origin.kind != "input" else origin))
        position = start + len(quoted)
    if position < len(text):
        spans.append((len(text) - position, between))
    return traced(text, tuple(spans))


def blended(result: str, subject: object, arguments: Iterable[object] = ()) -> str:
    """Spans for an operation that is not traced character by character.

    What is made from input alone is input, and what is made from the template alone is the
    template's. A mixture is unknown.
    """
    own = origins_of([text_of(subject)])
    # Numbers among the arguments are widths and counts, which write no characters of their own.
    others = origins_of(text_of(item) for item in arguments if not isinstance(item, int | None))
    if own and all(origin.kind == "input" for origin in own):
        origin = shared_input(own + [origin for origin in others if origin.kind == "input"])
    else:
        origin = _sole_origin(own + others) if own else UNKNOWN
    return with_spans(result, ((len(result), origin),) if result else ())


def adopted(result: str, rebuilt: str, subject: object, arguments: Iterable[object] = ()) -> str:
    """Stock Jinja's `result`, with the spans of our own `rebuilt` if the two agree."""
    if rebuilt != result:
        return blended(result, subject, arguments)
    if isinstance(result, Markup) or isinstance(rebuilt, Markup):
        return with_spans(result, spans_of(rebuilt))
    return rebuilt


def shared_input(origins: Sequence[Origin]) -> Origin:
    """The deepest path that holds all of these. It keeps a role only if they all have it."""
    first = origins[0]
    paths = {origin.path or "" for origin in origins}
    if len(paths) == 1:
        return first
    common = shared_start(*(path + "." for path in paths))
    parent = common[: max(common.rfind("."), common.rfind("["), 0)]
    same_role = all(origin.role == first.role for origin in origins)
    return Origin("input", path=parent or first.path, role=first.role if same_role else None)


def _sole_origin(origins: Sequence[Origin]) -> Origin:
    if len(origins) == 1:
        return origins[0]
    kinds = {origin.kind for origin in origins}
    if kinds == {"input"}:
        return shared_input(origins)
    return origins[0] if kinds == {"template"} else UNKNOWN
