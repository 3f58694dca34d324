"""Running a template on one conversation after another, without letting it hold up the rest."""

import dataclasses
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.errors import LimitError, RolecallError, TemplateError
from rolecall.origin import Rendered
from rolecall.render.isolation import cpu_time
from rolecall.render.render_limits import USUAL, Options
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding, Token
from rolecall.tokens.excerpt import covering
from rolecall.witnesses.model import Search

Span = tuple[int, int]
_Key = tuple[str, Options]

# Once one probe has used up the limit on time, the template is known to hang, and the others get less.
_SECONDS_AFTER_A_HANG = 0.25
_RENDER_LIMITS_IN_ALL = 4


@dataclass(frozen=True)
class Case:
    """A team's own conversation. With `ids` it is pinned: any other IDs are an error."""

    name: str
    conversation: Conversation
    ids: Sequence[int] | None = None


@dataclass(frozen=True)
class Probe:
    """The built-in conversation named `base`, perhaps with a variable's `setting`, or else a `case`."""

    name: str
    conversation: Conversation
    ordinary: bool
    base: str = ""
    setting: str = ""
    is_guess: bool = False  # The source does not say which values this variable takes.
    as_parts: bool = False  # Its strings were turned into lists of one part.
    case: Case | None = None

    def changed(self, **fields: Any) -> Probe:
        """The same probe, with these fields of its conversation replaced."""
        return dataclasses.replace(self, conversation=dataclasses.replace(self.conversation, **fields))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a template made of a probe: an `encoding` by the named `source`, or an `error`."""

    probe: Probe
    source: str | None
    encoding: Encoding | None
    error: RolecallError | None
    options: Options = USUAL

    @property
    def rendered(self) -> Rendered:
        return self.encoding.rendered if self.encoding else Rendered.unknown("")

    @property
    def text(self) -> str:
        return self.rendered.text

    @property
    def ids(self) -> list[int]:
        return self.encoding.ids if self.encoding else []

    @property
    def tokens(self) -> list[Token]:
        return self.encoding.tokens if self.encoding else []

    def tokens_in(self, span: Span) -> list[Token]:
        found = covering(self.tokens, *span)
        return self.tokens[found.start : found.stop]

    def line_at(self, span: Span) -> int | None:
        """The first template line that wrote in this span, or else the nearest one before it."""
        inside = self.rendered.origins_between(*span) if span[1] > span[0] else []
        ends, origins = self.rendered.ends, self.rendered.origins
        before = (origins[n] for n in range(min(bisect_left(ends, span[0]), len(origins) - 1), -1, -1))
        return next((origin.line for origin in chain(inside, before) if origin.line), None)


class Prober:
    """Runs each distinct conversation once. `overruns` holds the outcomes that passed a limit.

    What an `earlier` prober of the same template has run is taken from it, and costs none of this one's time.
    """

    def __init__(self, template: Template, earlier: Prober | None = None) -> None:
        self.template = template
        self.overruns: list[Outcome] = []
        self.searches: dict[str, Search] = earlier.searches if earlier else {}
        self._known: dict[_Key, Outcome] = {}
        self._earlier: dict[_Key, Outcome] = earlier._known if earlier else {}
        self._prompts: dict[str, list[tuple[object, Encoding]]] = {}
        self._seconds_left = _RENDER_LIMITS_IN_ALL * limits.RENDER_TIME.value

    @cached_property
    def fault(self) -> RolecallError | None:
        """Why the template cannot run at all. Every probe then fails with it."""
        if not self.template.sources:
            return TemplateError("It has no Jinja source.")
        try:
            self.template.compile()
        except RolecallError as error:
            return error
        return None

    def run(self, probe: Probe, options: Options = USUAL) -> Outcome:
        if self.fault:
            return Outcome(probe, None, None, self.fault)
        if probe.conversation.joined_parts is not None and not self.overruns:
            with suppress(RolecallError):  # Encoding it gives the same error.
                probe = dataclasses.replace(probe, conversation=self.template.fitted(probe.conversation))
        key = (repr(probe.conversation), options)
        if key not in self._known:
            self._known[key] = outcome = self._earlier.get(key) or self._run(probe, options)
            if isinstance(outcome.error, LimitError):
                self.overruns.append(outcome)
        return dataclasses.replace(self._known[key], probe=probe)

    def _run(self, probe: Probe, options: Options) -> Outcome:
        source = None
        with suppress(RolecallError):
            source = self.template.source_name(probe.conversation)
        if self._seconds_left <= 0:
            return Outcome(probe, source, None, _out_of_time(), options)
        hurried = options._replace(seconds=_SECONDS_AFTER_A_HANG) if self.overruns else options
        start = cpu_time()
        try:
            encoding = self.template.encode_conversation(probe.conversation, offsets=True, options=hurried)
        except RolecallError as error:
            return Outcome(probe, source, None, error, options)
        finally:
            self._seconds_left -= cpu_time() - start
        return Outcome(probe, source, self._shared(probe.conversation, encoding), None, options)

    def _shared(self, conversation: Conversation, encoding: Encoding) -> Encoding:
        """Many settings change nothing in a prompt, whose tokens then need listing only once."""
        given = (conversation.messages, conversation.tools, encoding.rendered)
        alike = self._prompts.setdefault(encoding.text, [])
        known = next((other for inputs, other in alike if inputs == given), None)
        if known is None:
            alike.append((given, encoding))
        return known or encoding


def _out_of_time() -> LimitError:
    limit = limits.RENDER_TIME
    return LimitError(
        f"The probes together take over {_RENDER_LIMITS_IN_ALL} times {limit} ({limit.setting})."
    )
