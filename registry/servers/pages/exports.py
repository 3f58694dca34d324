"""A version's export page. The export itself is a fragment, because proving it takes a moment."""

import shlex
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from registry.base import links, lookup
from registry.models import Version
from registry.servers.queries import exports
from registry.versions.pages.facts import Facts
from rolecall.errors import RolecallError
from rolecall.exporting import FORMATS
from rolecall.formats.export import Export, Target

_MOST_SHOWN = 60_000
# Where each server listens unless it is told otherwise. `rolecall verify` knows no other kind.
_USUAL_PORTS = {"vllm": 8000, "sglang": 30000, "llama-cpp": 8080, "ollama": 11434}
_START_TITLES = {"hf": "Load the tokenizer", "ollama": "Create the model"}


@require_safe
def export_page(request: HttpRequest, name: str, number: int) -> HttpResponse:
    return render(request, "servers/export.html", _choice(request, name, number))


@require_safe
def export_contents(request: HttpRequest, name: str, number: int) -> HttpResponse:
    context = _choice(request, name, number)
    version, kind, weights = context["version"], context["format"], context["weights"]
    try:
        export = exports.build(version, kind, weights)
    except RolecallError as error:
        context["error"] = str(error)
    else:
        context |= {
            "export": export,
            "files": [(path, len(data), _text(data)) for path, data in export.files.items()],
            "facts": Facts(version),
            "parsers": version.parsers.get(kind, {}),
            "commands": _commands(version, kind, export, weights, links.absolute(request, "/").rstrip("/")),
        }
    response = render(request, "servers/parts/export.html", context)
    # So that a reload or a copied address keeps the weights that were typed.
    query = {"format": kind} | ({"weights": weights} if weights else {})
    response["HX-Replace-Url"] = f"{reverse('registry:export', args=[name, number])}?{urlencode(query)}"
    return response


def _choice(request: HttpRequest, name: str, number: int) -> dict[str, Any]:
    version = lookup.version_or_404(lookup.template_or_404(name), number)
    kind = request.GET.get("format", "vllm")
    if kind not in FORMATS:
        raise Http404(f"There is no format {kind!r:.60}. There are {', '.join(FORMATS)}.")
    return {
        "template": version.template,
        "version": version,
        "labels": version.labels.values_list("name", flat=True),
        "formats": FORMATS,
        "format": kind,
        "title": FORMATS[kind],
        "weights": request.GET.get("weights", "").strip(),
    }


def _commands(version: Version, kind: str, export: Export, weights: str, site: str) -> dict[str, object]:
    name = version.template.name
    folder = f"{name}.json" if kind == "bundle" else f"{name}-{kind}"
    pull = ["rolecall", "pull", name, "--version", str(version.number), "--url", site]
    options = ["--format", kind, "--out", folder]
    options += [f"--weights={weights}"] if weights and kind != "bundle" else []
    options += ["--lossy"] if export.losses else []
    return {
        "folder": folder,
        "pull": shlex.join(pull + options),
        "start_title": _START_TITLES.get(kind, "Start the server"),
        "start": export.command,
        "weights_are_relative": Target(name, weights).names_relative_path,
        "verify": _verify_command(version, kind, pull) if kind in _USUAL_PORTS else "",
    }


def _verify_command(version: Version, kind: str, pull: list[str]) -> str:
    source = f"{version.template}-{version}"
    verify = ["rolecall", "verify", source, "--server", f"http://localhost:{_USUAL_PORTS[kind]}"]
    verify += ["--model", version.template.name] if kind == "ollama" else []
    return f"{shlex.join([*pull, '--out', source])}\n{shlex.join(verify)}"


def _text(data: bytes) -> str | None:
    """None for a file that is too long to show, or is not text."""
    try:
        return data.decode() if len(data) <= _MOST_SHOWN else None
    except UnicodeDecodeError:
        return None
