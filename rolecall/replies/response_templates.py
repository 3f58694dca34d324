"""transformers' `response_template`: what a reply format can take from one, and a format written as one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rolecall.conversation import REASONING_FIELDS
from rolecall.replies.model import Block, Calls, ReplyFormat

_OPTIONAL_SPACE = re.compile(r"\\[sn][*?]|\^")
_NAME_GROUP = re.compile(r"\(\?P<name>[^()]*\)")
_PLAIN = re.compile(r"(?:[^\\.^$*+?{}\[\]()|]|\\[^\w]|\\n|\{name\})*")
_SLOTS = {"name": r"(?P<name>[^\s<>\"'(){}\[\],]+)", "id": r"(?P<id>\w+)", "index": r"\d+", "type": r"\w+"}
_SLOTS |= {"key": r"(?P<key>[^<>\"\n]+?)", "value": "(?P<value>.*?)"}
_SLOT = re.compile(rf"\{{({'|'.join(_SLOTS)})\}}")
_TAG = re.compile(r"(<[^<>\n]+>|\[/?[A-Z_]+\])")
_AS_TEXT = {"name": "text", "args": {"strip": False}}


def supplements(given: Mapping[str, Any], form: ReplyFormat) -> Iterator[dict[str, Any]]:
    """The parts that the derived format lacks, where their markers are plain text."""
    fields = given.get("fields")
    fields = (
        {name: each for name, each in fields.items() if isinstance(each, dict)}
        if isinstance(fields, dict)
        else {}
    )
    for field in (fields[key] for key in REASONING_FIELDS if key in fields and not form.reasoning):
        yield {"reasoning": {"open": _marker(field, "open"), "close": _marker(field, "close")}}
    field = fields.get("tool_calls", {})
    if not form.calls and field.get("content") == "json" and (opening := _marker(field, "open")):
        close, body = _marker(field, "close"), "{arguments}" if "{name}" in opening else "{call}"
        listed = {"open": f"{opening}[", "pattern": body, "separator": ",", "close": f"]{close}"}
        yield {"calls": listed if field.get("transform_each") else {"pattern": opening + body + close}}


def _marker(field: Mapping[str, Any], edge: str) -> str:
    """Empty unless it is one text, or a pattern that is a text with optional whitespace and a name."""
    literal, pattern = field.get(edge), field.get(f"{edge}_pattern")
    literal = literal[0] if isinstance(literal, list) and len(literal) == 1 else literal
    if isinstance(literal, str) or not isinstance(pattern, str):
        return literal if isinstance(literal, str) else ""
    text = _NAME_GROUP.sub("{name}", _OPTIONAL_SPACE.sub("", pattern))
    return re.sub(r"\\(.)", r"\1", text.replace("\\n", "\n")) if _PLAIN.fullmatch(text) else ""


def written(form: ReplyFormat, stops: Sequence[str]) -> dict[str, Any] | None:
    """The nearest that one can say. It counts only once transformers' own parser has passed it."""
    if not form.header.strip() or {"text", "reasoning", "calls"} & form.unsupported.keys():
        return None
    end = "|".join([*map(re.escape, stops), r"\Z"])
    fields: dict[str, Any] = {}
    if form.reasoning:
        fields["reasoning_content"] = _block(form.reasoning)
    if form.calls:
        fields["tool_calls"] = _calls(form.calls, end)
    # What belongs to no part ends the text, and so is left out of it.
    around = (
        [form.calls.open, form.calls.close]
        if form.calls and "transform_each" not in fields["tool_calls"]
        else []
    )
    texts = [
        form.text.close,
        form.ending,
        form.between,
        *around,
        *((form.reasoning and [form.reasoning.close]) or []),
    ]
    skipped = [*(_regex(each) for each in texts if _TAG.search(each)), *map(re.escape, stops)]
    content = {"close_pattern": "|".join(dict.fromkeys(skipped))} if skipped else {}
    if form.text.open.strip():
        content["open_pattern"] = _regex(form.text.open)
    fields["content"] = content | {"repeats": True, "join": ""}
    # Where each part has a header, a prompt's last one is still that of the reply.
    anchor = _regex(form.header) + r"\s*"
    return {"defaults": {"role": "assistant"}, "start_anchor_pattern": anchor, "fields": fields}


def _block(block: Block) -> dict[str, Any]:
    return {"open_pattern": _regex(block.open), "close_pattern": _regex(block.close)}


def _calls(calls: Calls, end: str) -> dict[str, Any]:
    head, tail = re.split(r"\{arguments\}|\{call\}", calls.pattern, maxsplit=1)
    if calls.open.rstrip().endswith("[") and (listed := _listed(calls, head + tail, end)):
        return listed
    opening = _regex(head) or rf'(?=\{{\s*"{re.escape(next(iter(calls.keys), "name"))}")'
    following = f"(?={re.sub(r'[?]P<[a-z]+>', '', opening)}|{end})" if head.strip() else f"(?={end})"
    close = _regex(tail) if _TAG.search(tail) else _regex(tail) + r"\s*" + following
    keys = {meaning: f"{{content.{key}}}" for key, meaning in calls.keys.items()}
    function = {"name": keys.get("name", "{name}"), "arguments": keys.get("arguments", "{content}")}
    field = {"open_pattern": opening, "close_pattern": close, "repeats": True}
    return field | _arguments(calls) | {"transform": {"type": "function", "function": function}}


def _listed(calls: Calls, around: str, end: str) -> dict[str, Any] | None:
    """Calls in one list, of JSON objects or as Python writes them."""
    if around.strip() not in ("", "{name}()"):
        return None
    keys = {meaning: f"{{{key}}}" for key, meaning in calls.keys.items()}
    function = {name: keys.get(name, f"{{{name}}}") for name in ("name", "arguments")}
    return {
        "open_pattern": _regex(calls.open.rstrip().removesuffix("[")) + r"\s*(?=\[)",
        "close_pattern": _regex(calls.close.lstrip().removeprefix("]")) or end,
        "content": "python-call-list" if calls.pairs else "json",
        "transform": {"type": "function", "function": function},
        "transform_each": True,
    }


def _arguments(calls: Calls) -> dict[str, Any]:
    if not (pairs := calls.pairs):
        quoting = {"unquoted_keys": True, "string_delims": [[calls.quote, calls.quote]]}
        return {"content": "json"} | ({"content_args": quoting} if calls.quote else {})
    before, _, after = pairs.pattern.partition("{value}")
    # Whitespace beside a value is the value's own, but for what the template always writes there.
    spaces = (before[len(before.rstrip()) :], after[: len(after) - len(after.lstrip())])
    padding = [f"(?:{re.escape(each)})?" if each else "" for each in spaces]
    pattern = _regex(before) + padding[0] + _SLOTS["value"] + padding[1] + _regex(after)
    return {"content": "xml-inline", "content_args": {"tag_pattern": pattern, "value_parser": _AS_TEXT}}


def _regex(text: str) -> str:
    """Whitespace may differ. A slot that comes twice is captured once."""
    seen: set[str] = set()

    def piece(index: int, part: str) -> str:
        if index % 2 == 0:
            return r"\s*".join(map(re.escape, re.split(r"\s+", part)))
        is_first = part not in seen
        seen.add(part)
        return _SLOTS[part] if is_first else _SLOTS[part].replace(f"?P<{part}>", "")

    return "".join(piece(*each) for each in enumerate(_SLOT.split(text.strip())))
