"""What a change's page and its fragments share."""

import hashlib
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.http import urlencode

from registry.models import Change
from registry.review.operations import changes
from registry.review.pages.change_findings import ChangeFindings
from registry.review.queries.gate import Gate


def change_or_404(change_id: int) -> Change:
    related = ("template", "author", "ended_by", "base__template", "head__template")
    return get_object_or_404(Change.objects.select_related(*related), pk=change_id)


def number(text: str | None) -> int:
    """Text that is not a number gives 0, which matches no round and no ID."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else 0


def is_stale(request: HttpRequest, change: Change) -> bool:
    """Whether the page that asks shows an earlier round."""
    return number(request.GET.get("round")) != change.round


def gate_context(gate: Gate, last_entry: int, has_news: bool = False) -> dict[str, Any]:
    """For the parts that poll. Each sends a hash of what it shows, and gets a 204 if that still holds."""
    change, user, pair = gate.change, gate.user, gate.checks
    shown = {
        "checks": _hash([(check.pk, check.done, check.failed) for check in (pair.before, pair.after)]),
        "gate": _hash([gate.conditions if change.is_open else None, has_news]),
    }
    return {
        "change": change,
        "gate": gate,
        "findings": ChangeFindings(gate),
        "shown": shown,
        "status_query": urlencode({"round": change.round, "entry": last_entry} | shown),
        "is_writer": user.pk in gate.writers,
        "may_edit": change.is_open and user.is_author,
        "may_manage": changes.may_manage(change, user),
    }


def _hash(state: object) -> str:
    return hashlib.sha256(ascii(state).encode()).hexdigest()[:12]
