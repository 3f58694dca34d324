"""A stop is listed twice.

It does no harm by itself, and often stands where another stop was meant. Some servers allow only four
stop strings.

Bad:
    stop_ids = [2, 2]

Good:
    stop_ids = [2]
"""

from collections import Counter
from collections.abc import Iterator

from rolecall.checks.rules import Fix, Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    template = trial.template
    for field, values in (("stop_ids", template.stop_ids), ("stop_strings", template.stop_strings)):
        counts = Counter[int | str](values)
        fix = Fix(label="Remove the repeats", changes={field: list(counts)})
        for stop in (stop for stop, count in counts.items() if count > 1):
            name = f"The stop string {quoted(stop)}" if isinstance(stop, str) else f"Stop ID {stop}"
            yield Found("warning", str(stop), f"{name} is listed more than once.", "List it once.", fix=fix)
