"""Changing a version's vocabulary, and what that asks of the weights."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from registry.base import lookup, permissions
from registry.base.errors import OperationError
from registry.base.pages.context import user_of
from registry.models import Version
from registry.versions.operations import uploads, vocabulary
from registry.versions.operations.versions import Saved
from registry.versions.pages.imports import file_picker_context
from registry.versions.queries import model_facts, vocabulary_notes
from rolecall.errors import RolecallError

_MOST_SUGGESTED = 300


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, name: str, number: int, tab: str) -> HttpResponse:
    permissions.require_author(user_of(request))
    version, error = lookup.numbered_or_404(name, number), None
    if request.method == "POST":
        try:
            return _saved(request, _save(request, tab, version))
        except RolecallError as refusal:
            error = str(refusal)
    context = _facts(version) | file_picker_context() | {"tab": tab, "given": request.POST, "error": error}
    return render(request, f"versions/vocabulary_{tab}.html", context, status=400 if error else 200)


@require_safe
def notes(request: HttpRequest, name: str, number: int) -> HttpResponse:
    """A part of the version's page, which comes later as it needs both tokenizers."""
    version = lookup.numbered_or_404(name, number)
    first = vocabulary_notes.imported(version)
    context = {"notes": vocabulary_notes.between(first, version) if first else ()}
    return render(request, "versions/parts/vocabulary_notes.html", context)


def _save(request: HttpRequest, tab: str, version: Version) -> Saved:
    given, author = request.POST, user_of(request)
    message = given.get("message", "")
    if tab == "tokens":
        return vocabulary.edit(version, _edit(given), author, message)
    if tab == "take":
        return vocabulary.take_tokenizer(version, given.get("donor", ""), author, message)
    named = uploads.read(request.FILES.getlist("files"), given.getlist("paths"))
    return vocabulary.upload_tokenizer(version, named, author, message)


def _saved(request: HttpRequest, saved: Saved) -> HttpResponse:
    messages.success(request, f"Saved {saved.version}. No label has moved: propose it to release it.")
    if saved.others:
        listed = ", ".join(map(str, saved.others))
        messages.warning(
            request, f"It starts from {saved.version.parent}, so it lacks the edits of {listed}."
        )
    return redirect(saved.version)


def _facts(version: Version) -> dict[str, Any]:
    known, rows = version.to_template().vocabulary, model_facts.embedding_rows(version)
    added = [(i, text) for i, (text, _) in sorted(known.added_texts.items()) if text.strip()]
    return {
        "version": version,
        "size": known.size,
        "rows": rows,
        "spare": max(rows - known.size, 0) if rows else 0,
        "suggested": added[:_MOST_SUGGESTED],
    }


def _edit(given: QueryDict) -> vocabulary.Edit:
    old, new, eos, pad = (given.get(field, "").strip() for field in ("old", "new", "eos", "pad"))
    if bool(old) != bool(new):
        raise OperationError("To rename a token, give both the token and its new text.")
    control, plain = (_lines(given.get(field, "")) for field in ("add_control", "add"))
    return vocabulary.Edit(control, plain, [(old, new)] if old else [], eos or None, pad or None)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.removeprefix("\ufeff").splitlines() if line.strip()]
