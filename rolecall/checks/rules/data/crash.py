"""The template fails on a conversation, other than by `raise_exception`.

The request fails with a message about Jinja. The usual cause is a tool call whose content is null, as
OpenAI's clients send it. Failing on a feature that the template lacks altogether shows only among the
capabilities. Failing on arguments given as a string, or on a null list of calls, is only for information:
servers parse the one and drop the other before they render.

Bad:
    {{- '' + m.content }}

Good:
    {{- text(m.content) }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Outcome, Severity, Trial
from rolecall.errors import LimitError, RefusalError

_REPAIRED_BY_SERVERS = ("arguments as a string", "null fields")


def check(trial: Trial) -> Iterator[Found]:
    with_nulls = [outcome for outcome in trial.with_nulls_kept if not trial.prober.run(outcome.probe).error]
    for outcome in (*trial.outcomes, *with_nulls):
        error, probe = outcome.error, outcome.probe
        if error is None or isinstance(error, RefusalError | LimitError) or probe.is_guess:
            continue
        if trial.lacks_for(outcome) and not probe.case and not _is_meant_to_work(trial, outcome):
            continue
        keeps_nulls = outcome.options.keep_nulls
        when = " if null fields are passed on" if keeps_nulls else ""
        severity: Severity = "warning" if keeps_nulls or not probe.ordinary else "error"
        yield Found(
            "info" if probe.base in _REPAIRED_BY_SERVERS else severity,
            probe.base or probe.name,
            f"The template fails on “{probe.name}”{when}: {error.message}",
            "Handle this input, or refuse it with `raise_exception`.",
            outcome,
            line=error.line,
            cause=("crash", outcome.source, error.line, error.message),
        )


def _is_meant_to_work(trial: Trial, outcome: Outcome) -> bool:
    """A source that reads tool calls and fails on every one is broken, and does not just lack the feature."""
    reads_calls = "tool_calls" in trial.template.sources.get(outcome.source or "", "")
    return reads_calls and trial.lacks_for(outcome) == {"tool call"} and outcome.probe.base == "tool call"
