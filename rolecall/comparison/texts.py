"""Comparing two prompts as text, which costs far less than their tokens do."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from rolecall import limits
from rolecall.checks.probing import Outcome, Probe, Prober
from rolecall.comparison.pair import Pair
from rolecall.errors import LimitError, RolecallError
from rolecall.origin import Rendered
from rolecall.render.isolation import cpu_time
from rolecall.render.render_limits import Options
from rolecall.template import Template

_SHORT_LIMIT = Options(seconds=1)


@dataclass(frozen=True, eq=False)
class _Text(Outcome):
    """An outcome with a prompt and no tokens."""

    prompt: Rendered | None = None

    @property
    def rendered(self) -> Rendered:
        return self.prompt or super().rendered


class Texts:
    """Renders with both templates. It gives up once one of them hangs, which is the probers' to handle."""

    def __init__(self, before: Prober, after: Prober) -> None:
        self._probers = before, after
        self._encode_alike = _encoder_of(before.template) == _encoder_of(after.template)
        self._seconds_left = limits.RENDER_TIME.value

    def rendered(self, probe: Probe) -> Pair | None:
        """The two prompts or errors, without tokens."""
        if self._seconds_left <= 0 or any(each.fault or each.overruns for each in self._probers):
            return None
        start = cpu_time()
        try:
            return Pair(*(_render(each.template, probe) for each in self._probers))
        except LimitError:
            self._seconds_left = 0
            return None
        finally:
            self._seconds_left -= cpu_time() - start

    def encoded(self, probe: Probe) -> Pair:
        return Pair(*(each.run(probe) for each in self._probers))

    def compared(self, probe: Probe) -> Pair:
        """Encoded, unless the texts prove that the IDs are equal."""
        pair = self.rendered(probe) if self._encode_alike else None
        return pair if pair and _is_alike(pair) else self.encoded(probe)


def _render(template: Template, probe: Probe) -> Outcome:
    source = None
    with suppress(RolecallError):  # Rendering gives the same error.
        source = template.source_name(probe.conversation)
    try:
        prompt = template.render_conversation(probe.conversation, _SHORT_LIMIT)
    except LimitError:
        raise
    except RolecallError as error:
        return Outcome(probe, source, None, error)
    return _Text(probe, source, None, None, prompt=prompt)


def _encoder_of(template: Template) -> object:
    return template.snapshot.hash, template.control_ids, template.allow


def _is_alike(pair: Pair) -> bool:
    if not pair.both_work:
        return bool(pair.before.error and pair.after.error)
    old, new = pair.before.rendered, pair.after.rendered
    return old.text == new.text and _writers(old) == _writers(new)


def _writers(rendered: Rendered) -> list[object]:
    """Who wrote up to where, on whichever line. That decides whether a control token is neutralized."""
    spans = zip(rendered.origins, rendered.ends, strict=True)
    runs = groupby(spans, lambda span: (span[0].kind, span[0].role))
    return [(writer, max(end for _, end in run)) for writer, run in runs]
