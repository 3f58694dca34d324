"""A version's fields as titled rows, for its own page and for comparing it with another."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from registry.models import Version
from rolecall.layout.parts import Markers
from rolecall.replies.model import ReplyFormat
from rolecall.template.reply_vectors import reply_vectors


class Piece(NamedTuple):
    """`control` and `token` are tokens, `literal` is exact text, and `words` describe."""

    kind: Literal["control", "token", "unknown", "literal", "code", "words"]
    text: str
    id: int | None = None


Value = tuple[Piece, ...]

_FITS = {
    "authored": "authored: the source is compiled from roles and separators",
    "exact": "exact: roles and separators describe the whole source",
    "approximate": "approximate: the source does more than roles and separators say",
}
_SYSTEM = {"turn": "has a turn of its own", "merge": "opens the first user turn", "refuse": "is refused"}
_LISTINGS = {"lines": "a line of JSON for each: ", "array": "one JSON array: "}
_CALLS = {"json": "JSON: ", "tags": "a tag for each argument: "}
_KEPT = {"all": "kept in every reply: ", "current": "dropped at the next question: "}
_LOADERS = {"file": "the published tokenizer.json", "transformers": "what AutoTokenizer builds"}


class Facts:
    def __init__(self, version: Version) -> None:
        self._version = version
        # The stored bundle has each token's text, so no tokenizer is loaded.
        stored = json.loads(version.bundle.document)
        self._texts = {
            token["id"]: token["text"] for token in stored["stop_tokens"] + stored["control_tokens"]
        }
        self.vector_count = len(stored["vectors"])
        self._control, self._stored = frozenset(version.control_ids), stored

    def fit(self) -> dict[str, Value]:
        return {"Layout": _words(_FITS.get(self._version.layout_kind, ""))}

    def turns(self) -> dict[str, tuple[Value, Value]]:
        """Each role's prefix and suffix."""
        turns = self._version.separators.items()
        return {role: (self._spelled(turn["prefix"]), self._spelled(turn["suffix"])) for role, turn in turns}

    def layout(self) -> dict[str, Value]:
        version = self._version
        if not version.layout_kind:
            return {}
        return {
            "BOS": self._spelled(version.bos),
            "Generation prompt": self._spelled(version.generation_prompt),
            "System message": _words(_SYSTEM[version.system_handling]),
            "Default system message": self._spelled(version.default_system),
            "Content": _words("is trimmed" if version.trim else "keeps its whitespace"),
            **self._layout_parts(),
        }

    def _layout_parts(self) -> dict[str, Value]:
        rows, layout = {}, self._version.layout
        if tools := layout and layout.tools:
            rows["Tools"] = _words(_LISTINGS[tools.listing]) + self._marked(tools.tools)
            rows["Calls"] = _words(_CALLS[tools.calls]) + self._marked(tools.call)
            if tools.calls == "tags":
                rows["Arguments"] = self._marked(tools.key) + self._marked(tools.value)
            rows["Results"] = _words(f"in a {tools.results} turn: ") + self._marked(tools.result)
            rows["Between calls or results"] = self._spelled(tools.separator)
        if reasoning := layout and layout.reasoning:
            rows["Reasoning"] = _words(_KEPT[reasoning.keep]) + self._marked(reasoning.markers)
        return rows

    def _marked(self, markers: Markers) -> Value:
        return self._spelled(markers.prefix) + _words("…") + self._spelled(markers.suffix)

    def stops(self) -> dict[str, Value]:
        return {
            "Stop tokens": self._tokens(self._version.stop_ids),
            "Stop strings": tuple(Piece("token", text) for text in self._version.stop_strings),
        }

    @cached_property
    def reply_format(self) -> ReplyFormat:
        """A bundle that was stored by an earlier release has none."""
        stored = self._stored.get("reply_format")
        return ReplyFormat.model_validate(stored) if stored else self._version.to_template().reply_format

    @cached_property
    def reply_example(self) -> list[tuple[str, str]]:
        """The pieces of the test vector that shows the most kinds of part."""
        if (stored := self._stored.get("reply_vectors")) is None:
            stored = [each.model_dump() for each in reply_vectors(self._version.to_template())]
        examples = [each["parts"] for each in stored if not each["problems"]]
        return max(examples, key=_richness, default=[])

    def replies(self) -> dict[str, Value]:
        form = self.reply_format
        calls = form.calls
        texts = {
            "Reasoning": form.reasoning and f"{form.reasoning.open}{{reasoning}}{form.reasoning.close}",
            "Reply text": f"{form.text.open}{{text}}{form.text.close}",
            "Tool call": calls and calls.pattern,
        }
        more = {
            "Between parts": form.between,
            "Before the stop": form.ending,
            "Opened by the prompt": form.opened,
        }
        if calls:
            members = ", ".join(f'"{key}": {{{meaning}}}' for key, meaning in calls.keys.items())
            more = {
                "Call object": f"{{{members}}}" * bool(members),
                "Argument": calls.pairs.pattern if calls.pairs else "",
                "String argument": (calls.pairs and calls.pairs.string) or "",
                "Quote": calls.quote,
                "Before calls": calls.open,
                "Between calls": calls.separator,
                "After calls": calls.close,
            } | more
        shown = texts | {title: text for title, text in more.items() if text.strip()}
        return {title: self._spelled(text or "") for title, text in shown.items()}

    def authored_replies(self) -> dict[str, Value]:
        version = self._version
        values = {
            "Authored reply format": version.authored_reply_format,
            "Response template": version.response_template,
        }
        return {
            title: (Piece("code", json.dumps(value, ensure_ascii=False)),)
            for title, value in values.items()
            if value
        }

    def control_tokens(self) -> Value:
        return self._tokens(sorted(self._control))

    def roles(self) -> dict[str, Value]:
        allowed = {
            f"Allowed for {role}": tuple(Piece("control", text) for text in texts)
            for role, texts in self._version.allow.items()
        }
        return {"Roles": _words(", ".join(self._version.roles))} | allowed

    def variables(self) -> dict[str, Value]:
        special = {name: self._spelled(text) for name, text in self._version.special_tokens.items()}
        return special | {
            f"{name} (default)": (Piece("code", json.dumps(value, ensure_ascii=False)),)
            for name, value in self._version.variables.items()
        }

    def parsers(self) -> dict[str, Value]:
        return {
            f"{kind.capitalize()} parser of {server}": (Piece("code", name),)
            for server, names in self._version.parsers.items()
            for kind, name in names.items()
        }

    def tokenizer(self) -> dict[str, Value]:
        loader = self._version.loader
        return {
            "Loader": _words(f"{loader}: {_LOADERS[loader]}"),
            "Snapshot": (Piece("code", self._version.snapshot_hash),),
        }

    def _tokens(self, ids: Iterable[int]) -> Value:
        return tuple(self._token(token_id) for token_id in ids)

    def _token(self, token_id: int) -> Piece:
        text = self._texts[token_id]
        if text is None:
            return Piece("unknown", "not in the vocabulary", token_id)
        return Piece("control" if token_id in self._control else "token", text, token_id)

    def _spelled(self, text: str) -> Value:
        """A text, with the control tokens that it spells marked."""
        spelled = [re.escape(control) for control in self._control_texts if control in text]
        parts = re.split(f"({'|'.join(spelled)})", text) if spelled else [text]
        return tuple(Piece("control" if i % 2 else "literal", part) for i, part in enumerate(parts) if part)

    @cached_property
    def _control_texts(self) -> list[str]:
        return sorted(filter(None, map(self._texts.get, self._control)), key=len, reverse=True)


def _richness(parts: list[tuple[str, str]]) -> tuple[int, bool]:
    kinds = {kind for kind, _ in parts}
    return len(kinds), "reasoning" in kinds


def _words(text: str) -> Value:
    return (Piece("words", text),) if text else ()
