"""`rolecall render`."""

import dataclasses
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from rolecall import limits
from rolecall.cli import terminal
from rolecall.cli.options import (
    AsJson,
    LoaderName,
    Source,
    TemplateFile,
    open_template,
    print_json,
    read_input,
)
from rolecall.conversation import Conversation
from rolecall.text import parse_json
from rolecall.tokens.encoding import Encoding


def render(
    source: Source,
    conversation: Annotated[
        Path,
        typer.Argument(help="JSON: a list of messages, or an OpenAI request body. - reads standard input."),
    ],
    generation_prompt: Annotated[
        bool, typer.Option("--generation-prompt", help="Open a reply at the end.")
    ] = False,
    template: TemplateFile = None,
    loader: LoaderName = None,
    unprotected: Annotated[
        bool, typer.Option("--unprotected", help="Parse control tokens in the input, as most servers do.")
    ] = False,
    as_request: Annotated[
        bool,
        typer.Option(
            "--as-request",
            help="Prepare the input as servers do: parse tool-call arguments, join text parts, open a reply.",
        ),
    ] = False,
    mask: Annotated[
        bool, typer.Option("--mask", help="Put ⟦ and ⟧ around the tokens that a fine-tune trains on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the tokens that a model gets for a conversation.

    A terminal shows them coloured by origin. A pipe or a file gets the exact prompt text.
    """
    body = parse_json(read_input(conversation, limits.CONVERSATION), str(conversation))
    given = Conversation.from_json(body, add_generation_prompt=as_request)
    if as_request:
        given = given.with_parsed_arguments().with_joined_parts()
    if generation_prompt:
        given = dataclasses.replace(given, add_generation_prompt=True)
    encoding = open_template(source, template, loader).encode_conversation(
        given, not unprotected, offsets=True
    )
    if as_json:
        print_json(_as_json(encoding) | ({"assistant_mask": encoding.assistant_mask} if mask else {}))
        return
    if mask:
        terminal.print_text(_masked(encoding))
    elif terminal.has_colour():
        terminal.print_tokens(encoding.tokens)
    else:
        terminal.print_text(encoding.text)
    trained = f", {sum(encoding.assistant_mask):,} trained" if mask else ""
    typer.echo(f"{len(encoding.ids):,} tokens{trained}", err=True)
    for path, token in dict.fromkeys((found.path, found.token) for found in encoding.neutralized):
        typer.echo(
            terminal.printable(f"{path} spells {token}, which was encoded as ordinary text."), err=True
        )


def _masked(encoding: Encoding) -> str:
    text, pieces, done = encoding.text, [], 0
    for is_trained, run in groupby(
        zip(encoding.assistant_mask, encoding.offsets, strict=True), itemgetter(0)
    ):
        if is_trained:
            spans = [span for _, span in run]
            start, end = max(spans[0][0], done), spans[-1][1]
            pieces += [text[done:start], f"⟦{text[start:end]}⟧"]
            done = end
    return "".join([*pieces, text[done:]])


def _as_json(encoding: Encoding) -> dict[str, Any]:
    tokens = [
        {"id": token.id, "text": token.text, "control": token.control, "origin": token.origin._asdict()}
        for token in encoding.tokens
    ]
    neutralized = [found._asdict() for found in encoding.neutralized]
    return {"text": encoding.text, "ids": encoding.ids, "tokens": tokens, "neutralized": neutralized}
