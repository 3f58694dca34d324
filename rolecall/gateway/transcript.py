"""What a client gets of one choice, whole or as news. Both are made of the same pieces."""

from collections.abc import Mapping
from typing import Any

from rolecall.io.prefixes import shared_length
from rolecall.replies.transcribing import Finder


class Transcript:
    def __init__(self, stops: list[str], begun: Mapping[str, Any]) -> None:
        """`stops` end the text, and not reasoning or a call. `begun` is what the prompt has of the reply."""
        self._stops, self._held = Finder(stops) if stops else None, ""
        self._begun = {key: begun[key] for key in ("content", "reasoning_content") if begun.get(key)}
        self._content: list[str] = []
        self._reasoning: list[str] = []
        self.calls: list[dict[str, Any]] = []
        self.unchecked: list[tuple[str, str]] = []
        self.likelihoods: list[dict[str, Any]] = []
        self._told = (0, 0, 0, 0)
        self.has_news = False

    def add_content(self, text: str) -> bool:
        """Whether a stop has ended it."""
        text, found = self._new("content", text) if self._begun else text, None
        if self._stops:
            text = self._held + text
            found = self._stops.pattern.search(text)
            place = found.start() if found else self._stops.undecided(text)
            text, self._held = text[:place], "" if found else text[place:]
        if text:
            self._content.append(text)
            self.has_news = True
        return found is not None

    def add_reasoning(self, text: str) -> None:
        if text := self._new("reasoning_content", text) if self._begun else text:
            self._reasoning.append(text)
            self.has_news = True

    def add_call(self, call_id: str, name: str, arguments: str) -> None:
        self.calls.append(
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        )
        self.unchecked.append((name, arguments))
        self.has_news = True

    def take_unchecked(self) -> list[tuple[str, str]]:
        taken, self.unchecked = self.unchecked, []
        return taken

    def end(self) -> None:
        self._content += filter(None, [self._held])
        self._held = ""

    def news(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """OpenAI's delta since the last one, and its tokens' log probabilities."""
        content, reasoning, calls, likelihoods = self._told
        self._told = len(self._content), len(self._reasoning), len(self.calls), len(self.likelihoods)
        self.has_news, delta = False, dict[str, Any]()
        if reasoning < len(self._reasoning):
            delta["reasoning_content"] = delta["reasoning"] = "".join(self._reasoning[reasoning:])
        if content < len(self._content):
            delta["content"] = "".join(self._content[content:])
        if calls < len(self.calls):
            delta["tool_calls"] = [{"index": n, **each} for n, each in enumerate(self.calls[calls:], calls)]
        return delta, self.likelihoods[likelihoods:]

    def message(self) -> dict[str, Any]:
        """Apps read reasoning under one of two names, by the server that they were written for."""
        content = "".join(self._content)
        message: dict[str, Any] = {"role": "assistant", "content": content or (None if self.calls else "")}
        if self._reasoning:
            message["reasoning_content"] = message["reasoning"] = "".join(self._reasoning)
        return message | ({"tool_calls": self.calls} if self.calls else {})

    def _new(self, kind: str, text: str) -> str:
        begun = self._begun.pop(kind, "")
        size = shared_length(begun, text)
        if size == len(text) < len(begun):
            self._begun[kind] = begun[size:]
        return text[size:]
