"""A template with its outcome on every probe: what each rule is given."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from rolecall.checks import engines, selection
from rolecall.checks.passages import Passage
from rolecall.checks.placed import is_in_repr, placed_in
from rolecall.checks.probing import Case, Outcome, Prober
from rolecall.checks.replies import Reply, replies_of
from rolecall.conversation import functions_called
from rolecall.placement import Placed
from rolecall.render.minijinja import Result
from rolecall.render.render_limits import Options
from rolecall.replies.model import ReplyFormat
from rolecall.tokens.encoding import Encoding


class Trial:
    def __init__(self, prober: Prober, cases: Iterable[Case] = ()) -> None:
        self.prober, self.template, self.vocabulary = prober, prober.template, prober.template.vocabulary
        probes = [] if prober.fault else selection.probes_for(prober, cases)
        self.outcomes = [prober.run(probe) for probe in probes]
        self._placed: dict[Encoding, list[Placed]] = {}

    @cached_property
    def rendered(self) -> list[Outcome]:
        """The outcomes that have a prompt, without guesses or settings that change nothing."""
        first: dict[tuple[str, str], Outcome] = {}
        for outcome in self.outcomes:
            if outcome.encoding and not outcome.probe.is_guess:
                first.setdefault((outcome.probe.base or outcome.probe.name, outcome.text), outcome)
        return list(first.values())

    @cached_property
    def built_in(self) -> list[Outcome]:
        """Those that are not cases, whose own text may look like anything."""
        return [outcome for outcome in self.rendered if not outcome.probe.case]

    @cached_property
    def with_nulls_kept(self) -> list[Outcome]:
        """transformers drops a message's null fields. Its earlier releases, and Jinja alone, pass them on."""
        probes = (outcome.probe for outcome in self.outcomes)
        with_nulls = (
            probe for probe in probes if any(None in m.values() for m in probe.conversation.messages)
        )
        return [self.prober.run(probe, Options(keep_nulls=True)) for probe in with_nulls]

    @cached_property
    def on_minijinja(self) -> list[tuple[Outcome, Result]]:
        """With blocks trimmed, as transformers trims them."""
        return list(engines.results(self.template, self.rendered, trims_blocks=True))

    @cached_property
    def reply_format(self) -> ReplyFormat | None:
        """None for a template that cannot run, or that would pass a limit again and again."""
        return None if self.prober.fault or self.prober.overruns else self.template.reply_format

    def outcome(self, base: str) -> Outcome | None:
        """A built-in probe's outcome, with no variable set."""
        return next((each for each in self.outcomes if each.probe.base == base), None)

    def placed(self, outcome: Outcome) -> list[Placed]:
        if outcome.encoding is None:
            return []
        if outcome.encoding not in self._placed:
            self._placed[outcome.encoding] = placed_in(outcome)
        return self._placed[outcome.encoding]

    def each_placed(self, outcomes: Iterable[Outcome]) -> Iterator[tuple[Outcome, Placed]]:
        return ((outcome, placed) for outcome in outcomes for placed in self.placed(outcome))

    @cached_property
    def written_kinds(self) -> set[str]:
        """The kinds of piece that reach the prompt in at least one probe, other than in a Python repr."""
        return {
            placed.piece.kind
            for outcome, placed in self.each_placed(self.rendered)
            if placed.spans and not is_in_repr(outcome, placed)
        }

    @cached_property
    def marker_ids(self) -> frozenset[int]:
        """Control tokens, and added tokens that could be: not ordinary text, and not runs of whitespace."""
        added = (token_id for token_id, (text, _) in self.vocabulary.added_texts.items() if text.strip())
        return frozenset({*added, *self.template.control_ids})

    @cached_property
    def markers(self) -> frozenset[str]:
        return frozenset(filter(None, map(self.vocabulary.text, self.marker_ids)))

    @cached_property
    def special_texts(self) -> dict[int, str]:
        """The tokens that decoders drop by default."""
        return {
            token_id: text for token_id, (text, special) in self.vocabulary.added_texts.items() if special
        }

    @cached_property
    def replies(self) -> list[Reply]:
        return [reply for reply in self.replies_with_guesses if not reply.body.outcome.probe.is_guess]

    @property
    def plain_reply(self) -> Reply | None:
        """The first reply that is only text, which shows the format's shape."""
        return next((each for each in self.replies if each.kind == "reply"), None)

    def prompted_replies(self) -> Iterator[tuple[Reply, Passage, Passage]]:
        """Each reply that is only text, with its `prompt` and its `opening`, where it has both."""
        for reply in self.replies:
            if reply.kind == "reply" and reply.prompt and reply.opening:
                yield reply, reply.prompt, reply.opening

    @cached_property
    def replies_with_guesses(self) -> list[Reply]:
        """Also under guessed values of variables, which may be nonsense but still show what ends a reply."""
        return list(replies_of(self))

    def severity(self, outcome: Outcome) -> Literal["error", "warning"]:
        """An error only if the conversation is ordinary, and uses nothing that the template wholly lacks."""
        return "error" if outcome.probe.ordinary and not self.lacks_for(outcome) else "warning"

    def lacks_for(self, outcome: Outcome) -> set[str]:
        """The kinds of piece that this conversation needs, and that the template never writes."""
        return set(_needs(outcome)) - self.written_kinds


def _needs(outcome: Outcome) -> Iterator[str]:
    for message in outcome.probe.conversation.messages:
        calls = len(functions_called(message))
        yield from ("tool call", "parallel call")[:calls]
        if message.get("role") == "tool":
            yield "tool call"
        if isinstance(message.get("content"), list) and not outcome.probe.as_parts:
            yield "content part"
