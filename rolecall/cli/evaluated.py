"""A model run's result, in a terminal or a pipe."""

from collections.abc import Iterator

import typer
from rich import box
from rich.table import Column, Table
from rich.text import Text

from rolecall.cli.findings import console, print_prose
from rolecall.io.text import printable
from rolecall.runs.models import Evaluation, Outcome, Parsed, Result, Tally

_SHOWN_CHARACTERS = 400
_SIDES = ("This template", "The other template")


def print_evaluation(found: Evaluation) -> None:
    """The summary comes last, where a terminal leaves it in view."""
    for result in found.results:
        _print_result(result)
    _print_tally(found.tally, f"{_SIDES[0]}:" if found.against else "Endings:")
    if found.against:
        _print_tally(found.against, f"{_SIDES[1]}:")
    for paired in filter(None, (found.stop_rate, found.parse_rate, found.fit_rate, found.likelihood)):
        print_prose(paired.message)
    for note in found.notes:
        print_prose(f"Note: {note}")
    print_prose(f"`{found.model}` ran on {found.device}, in {found.seconds:.1f} s.")
    typer.echo()
    print_prose(found.summary)
    if found.tally.suggestion:
        print_prose(found.tally.suggestion.message)


def _print_result(result: Result) -> None:
    print_prose(": ".join(filter(None, [result.name, _short(result.question, 90)])))
    sides = [_lines(outcome) for outcome in (result.outcome, result.against) if outcome]
    if sides[0] == sides[-1]:
        for line in [*sides[0], *["The same with both templates."] * (len(sides) - 1)]:
            print_prose(line, 2)
    else:
        columns = (Column(side, ratio=1, overflow="fold") for side in _SIDES)
        table = Table(*columns, box=box.SQUARE, expand=True)
        table.add_row(*(Text(printable("\n".join(lines))) for lines in sides))
        console().print(table)
    typer.echo()


def _lines(outcome: Outcome) -> list[str]:
    reply, likelihood = outcome.reply, outcome.likelihood
    if reply.ending == "error":
        return [f"Failed: {reply.why}"]
    leaked = ", ".join(f"`{token}`" for token in reply.leaked)
    lines = [
        f"“{_short(reply.text, _SHOWN_CHARACTERS)}”",
        reply.why + " It ran on into another turn." * reply.runs_on + " That is ordinary text." * reply.cut,
        leaked and f"Leaked {leaked}.",
        *(_parsed_lines(outcome.parsed) if outcome.parsed else ()),
        f"Log-likelihood of the reference: {likelihood.log_probability:.2f}." if likelihood else "",
        outcome.unscored and f"No likelihood: {outcome.unscored}",
    ]
    return list(dict.fromkeys(filter(None, lines)))


def _parsed_lines(parsed: Parsed) -> Iterator[str]:
    for problem in parsed.problems:
        place = f" At “{_short(problem.text, 90)}”" * bool(problem.text)
        yield f"Does not parse ({problem.kind}): {problem.message}{place}"
    for call in parsed.calls:
        verdict = {True: "fits its schema.", False: "does not fit.", None: "was not checked."}[call.fits]
        yield f"The call of `{call.name}` {verdict} {call.why}".rstrip()


def _print_tally(tally: Tally, heading: str) -> None:
    if not tally.replies:
        return
    print_prose(heading)
    for why, count in tally.endings.items():
        print_prose(f"{count:>4}  {why}")
    for token, count in tally.leaked.items():
        print_prose(f"{count:>4}  Leaked `{token}`.")
    for kind, count in tally.parsing.problems.items() if tally.parsing else ():
        print_prose(f"{count:>4}  Did not parse: `{kind}`.")
    typer.echo()


def _short(text: str, most: int) -> str:
    text = text.replace("\n", "↵")
    return text if len(text) <= most else f"{text[: most * 3 // 4]} … {text[-most // 4 :]}"
