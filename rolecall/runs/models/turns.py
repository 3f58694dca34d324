"""What a template writes between turns and inside replies, to tell a reply's faults by."""

import re
from collections.abc import Sequence
from functools import cached_property

from rolecall.errors import RolecallError
from rolecall.probes import PROBES
from rolecall.template import Template
from rolecall.tokens.encoding import Token

_WHOLE_REPLIES = ("ends with a reply", "reasoning", "tool call")


class Turns:
    def __init__(self, template: Template) -> None:
        self.template = template

    @cached_property
    def gap(self) -> list[Token]:
        """What stands between a reply and the next question."""
        tokens = self._tokens("multi-turn")
        start = _after_reply(tokens)
        end = next((at for at in range(start, len(tokens)) if tokens[at].origin.role == "user"), start)
        return list(tokens[start:end]) if start else []

    @cached_property
    def gap_text(self) -> str:
        return b"".join(token.piece for token in self.gap).decode(errors="ignore")

    @cached_property
    def allowed(self) -> frozenset[int]:
        """The assistant's allowed tags, and what the template itself writes in the middle of a reply."""
        tags = map(self.template.vocabulary.id_of, self.template.allow.get("assistant", ()))
        inside = (token_id for name in _WHOLE_REPLIES for token_id in self._inside_reply(name))
        return frozenset({*inside, *(each for each in tags if each is not None)})

    @cached_property
    def boundaries(self) -> frozenset[int]:
        """The control tokens that end a turn or open one, by the template or by the model's configs."""
        template, last = self.template, self._tokens("ends with a reply")
        written = (token.id for token in (*self.gap, *last[_after_reply(last) :]))
        named = (each for ids in template.config_stops.values() for each in ids)
        found = {*written, *named, template.eos_id}
        return frozenset(each for each in template.control_ids if each in found) - self.allowed

    def leaks(self, token_id: int) -> bool:
        return token_id in self.template.control_ids and token_id not in self.allowed

    def opens_turn(self, text: str) -> bool:
        """Whether it spells the whole gap. One of only punctuation, such as `---`, is in many replies."""
        header = self.gap_text.strip()
        return any(map(str.isalpha, header)) and header in text

    def is_ordinary(self, stop: int | str) -> bool:
        """Whether a stop is text that neither is an added token nor stands whole between turns."""
        vocabulary = self.template.vocabulary
        text = stop if isinstance(stop, str) else vocabulary.text(stop) or ""
        word = text.strip()
        if not word:
            return bool(self.gap_text.strip()) or text not in self.gap_text
        token_id = vocabulary.id_of(word) if isinstance(stop, str) else stop
        if token_id in self.template.control_ids or token_id in vocabulary.added:
            return False
        # `###` stands whole in `### Human:`, and `#` does not.
        whole = f"(?<!{re.escape(word[0])}){re.escape(word)}(?!{re.escape(word[-1])})"
        return not (len(word) > 1 and re.search(whole, self.gap_text))

    def _inside_reply(self, name: str) -> list[int]:
        try:
            encoding = self.template.encode_conversation(PROBES[name], offsets=True)
            masked = [t for t, mask in zip(encoding.tokens, encoding.assistant_mask, strict=True) if mask]
        except RolecallError:
            return []
        return [token.id for token in masked[: _after_reply(masked)] if token.control]

    def _tokens(self, name: str) -> Sequence[Token]:
        try:
            return self.template.encode_conversation(PROBES[name], offsets=True).tokens
        except RolecallError:
            return []


def _after_reply(tokens: Sequence[Token]) -> int:
    return max((at + 1 for at, token in enumerate(tokens) if token.origin.role == "assistant"), default=0)
