"""Renders that tell which questions were asked, within a budget."""

from collections.abc import Hashable, Mapping
from time import thread_time
from typing import Any, NamedTuple

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.errors import LimitError, RefusalError, RolecallError
from rolecall.origin import Rendered
from rolecall.render import engine, render_limits
from rolecall.render.sandbox import Program
from rolecall.witnesses.marking import Marker
from rolecall.witnesses.noting import Notes
from rolecall.witnesses.questions import NOTHING_FORCED, Asked, Forced, Question
from rolecall.witnesses.recorder import Recorder

MOST_RENDERS = 4000
SHARE_OF_THE_LIMIT = 0.8
"""The whole search is one call of a render process, and must end before that is killed."""
_SHARE_OF_ONE_RENDER = 0.3
TOO_SLOW = "It does not finish in time."


class OutOfBudgetError(Exception):
    pass


class Run(NamedTuple):
    """A conversation with its prompt, or else an `error`, and the questions that came up."""

    conversation: Conversation
    rendered: Rendered | None
    error: RolecallError | None
    notes: Notes

    @property
    def asked(self) -> Mapping[Question, Asked]:
        return self.notes.asked

    def state(self, question: Question) -> Hashable:
        """The answers that it got, and how far they were from turning."""
        asked = self.asked.get(question)
        return asked and (frozenset(asked.answers), asked.low, asked.high)


class Asker:
    """It `has_missed` something if a render was not recorded whole, or failed only for being recorded."""

    has_missed = False

    def __init__(self, source: str, trusted: Mapping[str, Any]) -> None:
        self._deadline = thread_time() + SHARE_OF_THE_LIMIT * limits.RENDER_TIME.value
        self._source, self._trusted, self._recorder, self.renders = source, trusted, Recorder(), 0
        render_limits.begin(None)
        self._program = engine.explaining(None, self._compiled)

    def _compiled(self) -> Program:
        tree = self._recorder.parse(self._source)
        self._marker = Marker(tree)
        marked = self._marker.visit(tree).set_environment(self._recorder)
        vars(marked)["source_lines"] = self._source.splitlines()
        return Program(self._recorder, self._recorder.compile(marked))

    def line_of(self, question: Question) -> int:
        return self._marker.lines[question.site]

    def run(self, conversation: Conversation, forced: Forced = NOTHING_FORCED) -> Run:
        self.renders += 1
        if (seconds := self._deadline - thread_time()) <= 0 or self.renders > MOST_RENDERS:
            raise OutOfBudgetError
        notes = self._recorder.notes = Notes(forced)
        options = render_limits.Options(min(seconds, _SHARE_OF_ONE_RENDER * limits.RENDER_TIME.value))
        try:
            # With no role declared, each is input, and so can be asked about.
            rendered = engine.render(self._source, conversation, self._trusted, (), options, self._program)
        except RolecallError as error:
            if thread_time() >= self._deadline:
                raise OutOfBudgetError from None
            if isinstance(error, LimitError) and render_limits.current.get().is_overdue():
                self.has_missed = True
                return Run(conversation, None, LimitError(TOO_SLOW, error.line), notes)
            self.has_missed |= forced is NOTHING_FORCED and self._works(conversation, options, error)
            return Run(conversation, None, error, notes)
        self.has_missed |= notes.is_partial
        return Run(conversation, rendered, None, notes)

    def _works(
        self, conversation: Conversation, options: render_limits.Options, error: RolecallError
    ) -> bool:
        if isinstance(error, RefusalError | LimitError):
            return False
        try:
            engine.render(self._source, conversation, self._trusted, (), options)
        except RolecallError:
            return False
        return True
