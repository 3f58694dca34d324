"""Each cause in words, with its remedy."""

from collections.abc import Sequence

from rolecall.io.wording import counted
from rolecall.servers.evidence import Evidence
from rolecall.servers.model import Cause, ServerDifference, Stops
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
    "source": (
        "Another source",
        "The server's template is not this one, though the conversations that it was sent do not show it.",
        _EXPORT,
    ),
    "reasoning-effort": (
        "Its reading of `reasoning_effort`",
        "The server sets `enable_thinking` from the request's `reasoning_effort`, and the template alone "
        "does not, so the model gets another prompt than Rolecall gives for this request.",
        "Say `enable_thinking` in the request's `chat_template_kwargs`, which both follow, or have the "
        "template read `reasoning_effort` itself.",
    ),
    "continuation": (
        "Its way of continuing a reply",
        "The server writes a last reply by itself, and not as the template would.",
        "Start it with `--no-prefill-assistant` and without `--skip-chat-parsing`, as an export's command "
        "does. To continue a reply, encode with Rolecall and send the IDs.",
    ),
    "tool-calls": ("No tool calls", "An app can get no tool call from this server.", "{tools}"),
    "parser": (
        "Another parser",
        "The server reads replies with a parser that is not this template's, and can lose their text.",
        _EXPORT + " If that parser is right, record it on the version.",
    ),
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
        "Switch that off (vLLM: `--tokenizer-mode hf`, except for Harmony; Ollama: no RENDERER line; "
        "SGLang: a .jinja file), or encode with Rolecall and send the IDs.",
    ),
    "refused": (
        "A refused conversation",
        "The server turns down what the template accepts.",
        "It may have another template. " + _EXPORT,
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
) -> ServerDifference:
    facts = {"format": server.export_format, "encoder": server.own_encoder}
    facts |= {"bos": server.bos_remedy, "tools": server.tools_remedy}
    title, detail, remedy = (text.format(**facts) for text in _WORDS[cause])
    return ServerDifference(
        cause=cause,
        fails=cause not in HARMLESS,
        title=title,
        detail=f"{detail} {more}".strip(),
        remedy=remedy,
        conversations=tuple(names),
        **(shown._asdict() if shown else {}),
    )


def faults(differences: Sequence[ServerDifference], stops: Stops | None) -> list[str]:
    found = [each.title[0].lower() + each.title[1:] for each in differences if each.fails]
    if stops:
        found += ["a missing stop"] * bool(stops.missing) + ["a stop too many"] * bool(stops.extra)
    return found


def summary(
    server: Server,
    compared: int,
    differences: Sequence[ServerDifference],
    stops: Stops | None,
    untold: Sequence[str],
) -> str:
    count = counted(compared, "conversation")
    if found := faults(differences, stops):
        return f"{server.kind} differs: {'; '.join(found)} ({count} compared)."
    apart = _joined([HARMLESS[each.cause] for each in differences])
    scope = f"on {count}{', apart from ' * bool(apart)}{apart}"
    doubts = ["Its source is another, and is not proved to be the same."] * bool(server.source_diff)
    doubts += [f"It does not tell its {_joined(untold)}."] * bool(untold)
    if doubts:
        return f"{server.kind}: no difference found {scope}. {' '.join(doubts)}"
    return f"{server.kind} matches {scope}."


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
