r"""The template has Windows line ends.

Python's Jinja turns a CRLF in the source into LF, and other engines copy it into the prompt. A source
that is loaded from a file gets LF; one from JSON or the API stays as it is.

Bad:
    {{- '<|im_start|>' + m.role + '\r\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial, matches


def check(trial: Trial) -> Iterator[Found]:
    for source in trial.template.sources.values():
        if "\r" in source:
            message = "The source has carriage returns, which some engines copy into the prompt."
            line = source.count("\n", 0, source.index("\r")) + 1
            yield Found("warning", "source", message, "Save it with LF line ends.", line=line)
    for at in matches("\r", trial.rendered):
        if at.origin.kind == "template":
            remedy = "Write `\\n` alone, unless the model was trained with CRLF."
            yield Found("warning", "prompt", "The template writes a carriage return.", remedy, at, cause="CR")
