"""The template passes a limit on time, memory or output.

A server has no such limit, and one request can then stall it. The other rules still run on the probes
that finish.

Bad:
    {{- (tools | tojson) * 10**9 }}

Good:
    {{- tools | tojson }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial
from rolecall.errors import LimitError


def check(trial: Trial) -> Iterator[Found]:
    overruns = [outcome for outcome in trial.outcomes if isinstance(outcome.error, LimitError)]
    # The first had the whole of the limit, so its message is the true one.
    for first in trial.prober.overruns[:1]:
        error = first.error
        others = f" So do {len(overruns) - 1} more." if len(overruns) > 1 else ""
        yield Found(
            "error" if any(outcome.probe.ordinary for outcome in overruns) else "warning",
            "limit",
            f"The template does not finish on “{first.probe.name}”. {error and error.message}{others}",
            "Look for a loop or a repetition that grows without bound.",
            first,
            line=error.line if error else None,
        )
