"""Each cause in words, with its remedy."""

from collections.abc import Sequence

from rolecall.servers.evidence import Evidence
from rolecall.servers.model import Cause, Difference, Stops
from rolecall.servers.server import Server

HARMLESS = {
    "date": "the date",
    "unicode": "Unicode normalization",
    "named-token": "a token that it knows by name",
    "rewriting": "its rewriting of requests",
}

_EXPORT = "Export with `--format {format}`, and start the server with the command that it prints."
_WORDS: dict[Cause, tuple[str, str, str]] = {
    "doubled-bos": (
        "A BOS too many",
        "The server's prompt begins with a BOS that the template does not write: it is doubled, or added.",
        "{bos} " + _EXPORT,
    ),
    "missing-bos": ("A missing BOS", "The server's prompt lacks the BOS at its start.", "{bos} " + _EXPORT),
    "template": ("An old or other template", "The server writes other text.", _EXPORT),
    "variables": ("Other default variables", "The server renders with other variables.", _EXPORT),
    "engine": (
        "The server's Jinja engine",
        "The server has this source, or one that renders the same, yet writes other text.",
        "Rewrite the part of the source that writes this token, or encode with Rolecall and send the IDs.",
    ),
    "tokenizer": (
        "The tokenizer",
        "The text is the same, but the server turns it into other IDs.",
        "Check that it has this model's tokenizer. For a GGUF, `rolecall diff SOURCE MODEL.gguf` shows what "
        "the conversion lost. If it reads tokenizer.json in another way, try the other `--loader`.",
    ),
    "other-model": (
        "Another model",
        "The server's IDs for plain words mean other words here, so its model has another vocabulary.",
        "Check the URL, the model's name and the weights that it loaded, or verify it against that model's "
        "own template. No export can mend this.",
    ),
    "own-encoder": (
        "The server's own encoder",
        "The server uses its own {encoder} for this model, and no exported template.",
        "Switch that off (vLLM: `--tokenizer-mode hf`; Ollama: no RENDERER line; "
        "SGLang: a .jinja file), or encode with Rolecall and send the IDs.",
    ),
    "refused": (
        "A refused conversation",
        "The server turns down what the template accepts.",
        "It may have another template, or lack support for tools. " + _EXPORT,
    ),
    "date": (
        "Only the date",
        "The server writes today's date.",
        "Nothing is wrong. For a prompt that never changes, give the template a fixed date.",
    ),
    "unicode": (
        "Unicode normalization",
        "This tokenizer joins a letter and its accent into one character, and the server's does not.",
        "No template can change this. Send text in the form NFC.",
    ),
    "named-token": (
        "A token that it knows by name",
        "The input spells an ordinary piece that llama.cpp makes a control token, whatever the GGUF says.",
        "No template can change this. Encode with Rolecall and send the IDs.",
    ),
    "rewriting": (
        "The server's rewriting of requests",
        "No template can change this.",
        "Send requests in the form that the server gives them, or encode with Rolecall and send the IDs.",
    ),
}


def difference(
    server: Server, cause: Cause, names: Sequence[str], shown: Evidence | None = None, more: str = ""
) -> Difference:
    facts = {"format": server.export_format, "bos": server.bos_remedy, "encoder": server.own_encoder}
    title, detail, remedy = (text.format(**facts) for text in _WORDS[cause])
    return Difference(
        cause=cause,
        fails=cause not in HARMLESS,
        title=title,
        detail=f"{detail} {more}".strip(),
        remedy=remedy,
        conversations=tuple(names),
        **(shown._asdict() if shown else {}),
    )


def summary(server: Server, compared: int, differences: Sequence[Difference], stops: Stops | None) -> str:
    faults = [each.title[0].lower() + each.title[1:] for each in differences if each.fails]
    faults += ["a missing stop"] * bool(stops and stops.missing)
    count = f"{compared} conversation{'s' * (compared != 1)}"
    if faults:
        return f"{server.kind} differs: {'; '.join(faults)} ({count} compared)."
    notes = [HARMLESS[each.cause] for each in differences]
    apart = " and ".join(filter(None, [", ".join(notes[:-1]), *notes[-1:]]))
    return f"{server.kind} matches on {count}{', apart from ' * bool(apart)}{apart}."
