"""`rolecall verify`."""

from pathlib import Path
from typing import Annotated

import typer

from rolecall import bundle, limits
from rolecall.cli.findings import print_excerpt, print_paragraph, print_prose, section
from rolecall.cli.inputs import expanded, is_gguf, open_template, read_input
from rolecall.cli.options import AsJson, LoaderName, ServerKey, ServerModel, Source, TemplateFile
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.cli.terminal import print_json
from rolecall.errors import LoadError
from rolecall.io.text import read_file, visible
from rolecall.io.wording import listed
lazy from rolecall import servers
lazy from rolecall.servers import ServerDifference, Verification, logged

_MOST_NAMED = 3
_FROM_A_GGUF = (
    "The template came from a GGUF. If the server runs that file, a fault in it is on both sides and "
    "cannot show. Verify against the model that it was converted from."
)


@with_remedies
def verify(
    source: Source,
    server: Annotated[str, typer.Option(metavar="URL", help="With or without /v1.")],
    model: ServerModel = None,
    api_key: ServerKey = None,
    request: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay logged requests in place of the vectors.")
    ] = None,
    template_file: TemplateFile = None,
    loader: LoaderName = None,
    timeout: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=3600, help="The deadline for it all.")
    ] = 120,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Check that llama.cpp, Ollama, vLLM or SGLang gives the model this template's tokens.

    A difference gives the exit status 1.
    """
    requests = logged.read(read_input(request, limits.CONVERSATION), str(request)) if request else None
    template = open_template(source, template_file, loader, remedies)
    is_edited = bool(template_file) or any(remedies)
    vectors = None if requests or is_edited else _vectors_of(source)
    found = servers.verify(
        template, server, model=model, api_key=api_key, request=requests, vectors=vectors, seconds=timeout
    )
    if found.verdict != "differs" and is_gguf(source) and not is_edited:
        found = found.model_copy(update={"warnings": (_FROM_A_GGUF, *found.warnings)})
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        _print(found)
    raise typer.Exit(int(found.verdict == "differs"))


def _vectors_of(source: str) -> list[bundle.Vector] | None:
    """None unless the source, which has loaded, is a bundle."""
    if is_gguf(source):
        return None
    try:
        return bundle.parse(read_file(expanded(source), limits.BUNDLE)).vectors
    except LoadError:  # It is a hub name, a folder or another kind of file.
        return None


def _print(found: Verification) -> None:
    print_prose(found.summary)
    print_prose(f"Model `{found.model}` on {found.server} {found.server_version}".rstrip())
    for difference in found.differences:
        _print_difference(difference)
    if stops := found.stops:
        faults = [f"It lacks {_quoted(stops.missing)}, so replies can run on."] * bool(stops.missing)
        faults += [f"It also cuts replies at {_quoted(stops.extra)}, and should not."] * bool(stops.extra)
        remedy = ["Export again, and restart it."] * bool(faults)
        print_paragraph(section("Stops", [_quoted(stops.told) or "None", stops.detail, *faults, *remedy]))
    print_paragraph(section("Warnings", found.warnings))
    print_paragraph(section("Not checked", found.unchecked))


def _print_difference(difference: ServerDifference) -> None:
    names = [f"“{name}”" for name in difference.conversations]
    where = [f"In {listed(names, _MOST_NAMED)}."] if names else []
    heading = f"{'Differs' if difference.fails else 'Note'}: {difference.title}"
    print_paragraph(section(heading, [difference.detail, *where]))
    if difference.expected and difference.found:
        print_prose(f"First at token {difference.position} of {names[0]}:", 2)
        print_excerpt(difference.expected, "template")
        print_excerpt(difference.found, "server  ")
    print_prose(difference.remedy, 2)


def _quoted(stops: tuple[str, ...]) -> str:
    return ", ".join(f"`{visible(stop)}`" for stop in stops)
