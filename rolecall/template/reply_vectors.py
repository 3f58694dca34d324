"""A bundle's test vectors for a parser of replies."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict

from rolecall.errors import RolecallError
from rolecall.io.validation import FailsFast
from rolecall.render import isolation
from rolecall.replies.marks import TOKEN, marks_for
from rolecall.replies.model import ReplyFormat
from rolecall.replies.reply import Reply
from rolecall.replies.samples import Message, Recipe, tools_for
from rolecall.template.replying import recipe_of
from rolecall.template.written_replies import WrittenReply, written_replies
from rolecall.tokens.control_set import control_set

if TYPE_CHECKING:
    from rolecall.template import Template

# Each of these replies is also cut off, in the token that has this word.
_CUTS = {"call": ("cut-off call", "tube"), "reasoning": ("cut-off reasoning", "price")}


class ReplyVector(FailsFast):
    """A reply, and exactly what it must be read as."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    prompt: str
    """The end of the prompt, from after the last message. A control token that it spells is that token."""
    tools: list[dict[str, Any]] | None
    ids: list[int]
    text: str
    spelled: list[str] = []
    """Control tokens that `ids` spell with ordinary tokens. With any, `text` alone reads otherwise."""
    stopped: bool = False
    """Whether the model stopped although `ids` have no stop."""
    message: dict[str, Any]
    """A call has an `id` only if the reply writes one."""
    finish: str
    problems: list[str] = []
    """The kind of each problem."""
    basis: Literal["template", "format", "parser"]
    """The template wrote the reply from `message`, the format did, or `message` is what Rolecall reads."""
    parts: list[tuple[str, str]] = []
    """For showing: the reply in pieces, each with its kind, from any start that the prompt wrote."""


def reply_vectors(template: Template) -> list[ReplyVector]:
    """One for each sample that the template writes and its format reads back."""
    form, recipe = template.reply_format, recipe_of(template)
    if "text" in form.unsupported:
        return []
    marker = _marker(form, recipe)
    try:
        found = isolation.run_renders(written_replies, recipe, form, marker)
        return [vector for each in found for vector in _Sample(template, recipe, each, marker).vectors()]
    except RolecallError:  # As for the format itself, a template that fails here can still be served.
        return []


def _marker(form: ReplyFormat, recipe: Recipe) -> str:
    """The token that would do most harm if its spelling were taken for it."""
    calls = form.calls.open + form.calls.pattern if form.calls else ""
    texts = (calls, form.reasoning.open if form.reasoning else "", *recipe.stops)
    found = marks_for(recipe.tokens).spelled.search("\n".join(texts))
    return found[0] if found else ""


class _Sample:
    def __init__(self, template: Template, recipe: Recipe, written: WrittenReply, marker: str) -> None:
        self._template, self._written, self._marks = template, written, marks_for(recipe.tokens)
        self._prompt, self._text = map(self._marks.plain, (written.prompt, written.text))
        self._spelled = [marker] if marker and marker in written.text else []
        self._tools = tools_for(written.message) if "tool_calls" in written.message else None

    def vectors(self) -> Iterator[ReplyVector]:
        written, tokens = self._written, self._tokens()
        ids = [token_id for token_id, _ in tokens]
        whole = self._read(written.name, ids, self._text, self._tools, stopped=not written.has_stop)
        if whole.problems or whole.finish == "length" or _exact(whole.message) != _exact(written.message):
            return
        basis = "template" if written.is_rendered else "format"
        yield whole.model_copy(update={"message": written.message, "basis": basis})
        if written.name == "call":
            yield self._read("unknown tool", ids, self._text, tools_for({}), whole.stopped)
        name, word = _CUTS.get(written.name, ("", ""))
        if name and (kept := [each for each in tokens if each[1] <= self._text.find(word) + 1]):
            yield self._read(name, ids[: len(kept)], self._text[: kept[-1][1]], self._tools, stopped=False)

    def _tokens(self) -> list[tuple[int, int]]:
        """Each ID, and where it ends. After the prompt, SentencePiece adds no space of its own."""
        start = len(self._prompt)
        tokens = self._encoded(self._written.prompt + self._written.text)
        if any(begin < start < end for _, begin, end in tokens):
            start, tokens = 0, self._encoded(self._written.text)
        return [(token_id, end - start) for token_id, _, end in tokens if end > start]

    def _encoded(self, marked: str) -> list[tuple[int, int, int]]:
        template, text = self._template, self._marks.plain(marked)
        if not self._spelled:
            return [(token.id, token.start, token.end) for token in template.encode_text(text).tokens]
        control = control_set(template.vocabulary, frozenset(template.control_ids))
        kept = [hit for hit in control.spelled(text, 0, len(text)) if TOKEN.match(marked, hit.start)]
        return list(control.guarded.encode(text, kept))

    def _read(
        self, name: str, ids: list[int], text: str, tools: list[dict[str, Any]] | None, stopped: bool
    ) -> ReplyVector:
        reply = self._template.parse(ids, self._prompt, tools, stopped)
        return ReplyVector(
            name=name,
            prompt=self._prompt,
            tools=tools,
            ids=ids,
            text=text,
            spelled=self._spelled,
            stopped=stopped,
            message=_without_new_ids(reply),
            finish=reply.finish,
            problems=[problem.kind for problem in reply.problems],
            basis="parser",
            parts=list(reply.pieces()),
        )


def _exact(message: Message) -> str:
    """As JSON, since True equals 1. A template may sort keys."""
    return json.dumps(message, sort_keys=True)


def _without_new_ids(reply: Reply) -> Message:
    calls = [
        {key: value for key, value in call.items() if key != "id" or value in reply.text}
        for call in reply.message.get("tool_calls", ())
    ]
    return reply.message | ({"tool_calls": calls} if calls else {})
