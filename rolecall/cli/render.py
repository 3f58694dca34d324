"""`rolecall render`."""

import dataclasses
import re
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from rolecall import limits
from rolecall.cli import terminal
from rolecall.cli.inputs import exists, expanded, open_template, read_input
from rolecall.cli.options import AsJson, LoaderName, TemplateFile
from rolecall.formats import bare, template_files
from rolecall.io.text import parse_json
from rolecall.origin import place_and_path
from rolecall.requests.bodies import Body, read_body
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding, Token


def render(
    source: Annotated[
        str, typer.Argument(help="A hub name, a folder, a GGUF, a bundle, or a Jinja file with no tokenizer.")
    ],
    conversation: Annotated[
        str,
        typer.Argument(
            help="A user's message, or a JSON file of messages, a request or a row. - is standard input."
        ),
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
        typer.Option("--as-request", help="Open a reply unless the body says otherwise, as servers do."),
    ] = False,
    as_written: Annotated[
        bool,
        typer.Option("--as-written", help="Give the template the messages unchanged, as transformers does."),
    ] = False,
    mask: Annotated[
        bool, typer.Option("--mask", help="Put ⟦ and ⟧ around the tokens that a fine-tune trains on.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the tokens that a model gets for a conversation.

    A terminal shows them coloured by origin. A pipe or a file gets the exact prompt text.
    Standard error names what the template lost, and the fields that were not read.
    """
    body = _body(conversation, as_request, as_written)
    given = body.conversation
    if generation_prompt:
        given = dataclasses.replace(given, add_generation_prompt=True)
    is_bare = bare.is_jinja_file(source) and template is None
    opened = _bare(source) if is_bare else open_template(source, template, loader)
    encoding = opened.encode_conversation(given, not unprotected, offsets=True)
    losses, unread = body._replace(conversation=given).account(opened, encoding.rendered)
    for sentence in (*map(str, losses), *unread):
        terminal.echo(sentence, err=True)
    if as_json:
        lost = [{"path": loss.path, "state": loss.state, "message": str(loss)} for loss in losses]
        found = (_as_spans(encoding) if is_bare else _as_json(encoding)) | {"losses": lost, "unread": unread}
        terminal.print_json(
            found | ({"assistant_mask": encoding.assistant_mask} if mask and not is_bare else {})
        )
        return
    if mask:
        terminal.print_text(_masked(encoding))
    elif terminal.has_colour():
        terminal.print_tokens(_as_stretches(encoding) if is_bare else encoding.tokens)
    else:
        terminal.print_text(encoding.text)
    trained = f", {sum(encoding.assistant_mask):,} trained" if mask else ""
    typer.echo(f"{len(encoding.ids):,} {'characters' if is_bare else 'tokens'}{trained}", err=True)
    for path, token in dict.fromkeys((found.path, found.token) for found in encoding.neutralized):
        terminal.echo(f"In {place_and_path(path)}, {token} was encoded as ordinary text.", err=True)


def _body(given: str, as_request: bool, as_written: bool) -> Body:
    """What looks like a file's name is never taken for a message, so that a typo is an error."""
    if given == "-" or exists(given) or re.fullmatch(r"\S*(/\S*|\.(jsonl?|txt|ya?ml))", given, re.IGNORECASE):
        return read_body(
            parse_json(read_input(Path(given), limits.CONVERSATION), given), as_request, as_written
        )
    if re.match(r'\s*(\[\s*\{|\{\s*")', given):
        return read_body(parse_json(given, "The conversation"), as_request, as_written)
    return read_body([{"role": "user", "content": given}], add_generation_prompt=True)


def _bare(file: str) -> Template:
    return template_files.apply(bare.base(), read_input(expanded(file), limits.SOURCE).encode(), file)


def _as_stretches(encoding: Encoding) -> list[Token]:
    """With no tokenizer, each stretch of one origin is shown as a token is."""
    text, ends, origins = encoding.rendered
    spans = zip([0, *ends], ends, origins, strict=False)
    return [Token(0, text[start:end], b"", False, origin, False, start, end) for start, end, origin in spans]


def _as_spans(encoding: Encoding) -> dict[str, Any]:
    spans = [{"text": each.text, "origin": each.origin._asdict()} for each in _as_stretches(encoding)]
    return {"text": encoding.text, "spans": spans}


def _masked(encoding: Encoding) -> str:
    text, pieces, done = encoding.text, [], 0
    tokens = zip(encoding.assistant_mask, encoding.offsets, strict=True)
    for is_trained, run in groupby(tokens, itemgetter(0)):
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
