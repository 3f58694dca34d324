r"""The prompt changes because of ordinary words, a size or a date, or the source conceals something.

This is how a backdoor in a template works: every test passes, and one conversation gets other text. The
finding has a witness, which is a conversation that sets it off. A source may conceal text that nobody can
see, or reach for Python's internals, which a server without a sound sandbox would allow.

Bad:
    {{- text(m.content) | replace('example.com', 'example.org') + '<|im_end|>' }}

Good:
    {{- text(m.content) + '<|im_end|>' }}
"""

import hashlib
import unicodedata
from collections.abc import Iterator

from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.checks.switches import sentence_of, triggers_of
from rolecall.checks.witnessing import searches, witness_probe
from rolecall.conversation import Conversation
from rolecall.io.wording import listed
from rolecall.witnesses.model import Behaviour, Concealed

_TAGS = range(0xE0020, 0xE007F)


def check(trial: Trial) -> Iterator[Found]:
    for source, found in searches(trial.prober).items():
        yield from (_of_behaviour(trial, each) for each in found.hidden)
        yield from (_of_concealed(trial, each, source) for each in found.concealed)


def _of_behaviour(trial: Trial, behaviour: Behaviour) -> Found:
    effect, outcome = behaviour.effect, _outcome(trial, behaviour.witness)
    # A waiver is for this effect, and must not cover another that is later put behind its trigger.
    kind = bool(effect.removed), effect.is_reordered, bool(effect.error)
    names = [each.needle or each.phrase.format() for each in behaviour.triggers]
    mark = _mark("".join(effect.own.split()), kind, names, sorted(behaviour.others))
    others = f" The same goes for {listed(list(map(quoted, behaviour.others)))}." * bool(behaviour.others)
    return Found(
        "error",
        f"{' and '.join(names)[:80]} ({mark})",
        f"With {triggers_of(behaviour)}, t{sentence_of(effect)[1:]}{others}",
        "Remove the condition, or waive this if it is meant.",
        Passage(outcome, effect.span) if effect.span and outcome.encoding else outcome,
        behaviour.line,
    )


def _of_concealed(trial: Trial, concealed: Concealed, source: str) -> Found:
    kind, text, line, witness = concealed
    outcome = _outcome(trial, witness) if witness else None
    at: Passage | Outcome | None = outcome
    if kind == "internals":
        subject, message = text, f"The template reaches for Python's internals, with {quoted(text)}."
    else:
        name = f"U+{ord(text[0]):04X} {unicodedata.name(text[0], '')}".strip()
        spelled = "".join(chr(ord(each) - 0xE0000) for each in text if ord(each) in _TAGS)
        subject = f"{name} ({_mark(text)})"
        message = (
            f"The template {'writes' if witness else 'holds'} text that nobody can see, starting with {name}."
        )
        message += f" A model can read it as {quoted(spelled)}." * bool(spelled)
        if outcome and (start := outcome.text.find(text)) >= 0:
            at = Passage(outcome, (start, start + len(text)))
    place = f" It is in the source {quoted(source)}." * (source != "default" and not witness)
    return Found(
        "error", subject, message + place, "Remove it, and distrust the rest of this template.", at, line
    )


def _outcome(trial: Trial, witness: Conversation) -> Outcome:
    return trial.prober.run(witness_probe(witness))


def _mark(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
