"""`rolecall parse`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from rolecall import limits
from rolecall.cli import terminal
from rolecall.cli.inputs import exists, open_template, read_input
from rolecall.cli.options import AsJson, LoaderName, Source, TemplateFile
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.errors import ConversationError
from rolecall.io.text import parse_json
from rolecall.replies import logged
from rolecall.requests.bodies import read_body
from rolecall.tokens.logged_ids import are_only_ids

_SHOWN = 40


@with_remedies
def parse(
    source: Source,
    reply: Annotated[
        str,
        typer.Argument(
            help="A file with the reply as text or token IDs, or the IDs. - reads standard input."
        ),
    ],
    request: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The conversation that it answers, with its tools and variables."),
    ] = None,
    form: Annotated[
        logged.Form,
        typer.Option("--as", help="What the reply is. `auto` takes a mere list of numbers for IDs."),
    ] = "auto",
    stopped: Annotated[
        bool, typer.Option("--stopped", help="The model did stop, and the server left the stop out.")
    ] = False,
    template: TemplateFile = None,
    loader: LoaderName = None,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Read what a model wrote as a message: its reasoning, text and tool calls.

    With --request, it also says whether the message renders back to what was written.
    The exit status is 1 if the reply has a problem.
    """
    if reply == str(request) == "-":
        raise ConversationError("Standard input can hold the reply or the request, but not both.")
    is_inline = are_only_ids(reply) and not exists(reply)
    written = logged.written_in(reply if is_inline else read_input(Path(reply), limits.CONVERSATION), form)
    body = request and read_body(parse_json(read_input(request, limits.CONVERSATION), str(request)), True)
    conversation = body.conversation if body else None
    answer = logged.read(open_template(source, template, loader, remedies), written, conversation, stopped)
    again = answer.rerendering and answer.rerendering.to_json()
    found = answer.reply.to_json() | {"read_as": "text" if isinstance(written, str) else "ids"}
    message = json.dumps(answer.reply.message, ensure_ascii=False, indent=2)
    terminal.print_result(as_json, found | {"renders_back": again}, [message])
    for line in () if as_json else _remarks(answer, written):
        terminal.echo(line, err=True)
    if answer.reply.problems:
        raise typer.Exit(1)


def _remarks(answer: logged.Answer, written: str | list[int]) -> Iterator[str]:
    reply = answer.reply
    given = "text" if isinstance(written, str) else f"{len(written):,} token IDs"
    unstopped = " It has no stop: if the server left that out, add --stopped." * (reply.finish == "length")
    yield f"Read as {given}. Finish: {reply.finish}.{unstopped}"
    for kind, message, start, _ in reply.problems:
        before, after = reply.text[max(start - _SHOWN, 0) : start], reply.text[start : start + _SHOWN]
        yield f"{kind}: {message}\n  {f'{before}▶{after}'!r}"
    if again := answer.rerendering:
        yield str(again)
        if found := again.difference:
            yield f"  After:    {found.before!r}"
            yield f"  Written:  {found.written!r}"
            yield f"  Rendered: {found.rendered!r}"
