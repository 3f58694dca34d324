"""A pinned case gives other IDs than it was pinned with.

Somebody recorded that this conversation must give exactly those tokens. If the change is meant, pin the
case again.

Bad:
    pinned_ids = [1, 4093, 198, 26843, 2]

Good:
    pinned_ids = [1, 4093, 198, 26843, 2, 198]
"""

from collections.abc import Iterator

from rapidfuzz.distance import Prefix

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.outcomes:
        case = outcome.probe.case
        if case is None or case.ids is None or (outcome.encoding and list(case.ids) == outcome.ids):
            continue
        remedy = "Undo the change, or pin the case again."
        if outcome.error:
            message = f"The pinned case “{case.name}” no longer renders: {outcome.error.message}"
            yield Found("error", case.name, message, remedy, outcome, line=outcome.error.line)
            continue
        same = Prefix.similarity(outcome.ids, case.ids)
        now = outcome.tokens[same : same + 1]
        pinned = "".join(
            trial.vocabulary.text(token_id) or f"ID {token_id}" for token_id in case.ids[same : same + 1]
        )
        message = (
            f"The pinned case “{case.name}” differs from token {same}: "
            f"it has {quoted(now[0].text if now else None)} where it had {quoted(pinned)}."
        )
        span = (now[0].start, now[0].end) if now else (len(outcome.text), len(outcome.text))
        yield Found("error", case.name, message, remedy, Passage(outcome, span))
