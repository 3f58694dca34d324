"""A form overwrites nothing that has changed since it was drawn.

The form sends back the values that it was drawn from. They are compared with the stored ones just before
the request's first write: by then an operation has checked permission, done its slow work and taken its lock.
"""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst
from django_htmx.http import reswap, retarget
from django_htmx.middleware import HtmxDetails

from registry.web.forms.edited import STORED, WORDS, Stored, Value
from registry.web.forms.writes import before_first_write
from registry.web.middleware import View

FIELD = "drawn_from"
_OF_THE_OLD_PAGE = ("csrfmiddlewaretoken", "submission", "came_from", FIELD)


@dataclass(frozen=True)
class StaleValue:
    """One value as the form showed it, as it is stored, and as the request would leave it."""

    name: str
    before: Value
    now: Value
    yours: Value | None
    is_field: bool

    @property
    def label(self) -> str:
        return WORDS.get(self.name) or capfirst(
            self.name if " " in self.name else self.name.replace("_", " ")
        )

    @property
    def is_changed(self) -> bool:
        return self.before != self.now

    @property
    def is_kept(self) -> bool:
        """The person left this field alone, so saving again keeps the newer value."""
        return self.is_field and self.yours == self.before


class _ChangedError(Exception):
    """No `RolecallError`, so that it passes the views, and undoes the transaction on its way."""

    def __init__(self, stored: Stored, differences: list[StaleValue]) -> None:
        self.stored, self.differences = stored, differences


class StaleFormMiddleware:
    def __init__(self, get_response: View) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with request.META.setdefault(__name__, ExitStack()):
            return self._get_response(request)

    def process_view(self, request: HttpRequest, view: object, args: object, given: dict[str, Any]) -> None:
        read = STORED.get(request.resolver_match.view_name) if request.resolver_match else None
        if read and FIELD in request.POST:
            request.META[__name__].enter_context(before_first_write(lambda: _check(request, read, given)))

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _ask(request, error) if isinstance(error, _ChangedError) else None


def _check(request: HttpRequest, read: Callable[..., Stored], given: dict[str, Any]) -> None:
    stored, drawn = read(request, **given), _drawn_from(request)
    is_form = not stored.yours and any(name in request.POST for name in stored.now)
    differences = []
    for name, now in stored.now.items():
        typed = _typed(request.POST, name, now) if is_form else None
        yours = stored.yours.get(name, typed)
        differences.append(StaleValue(name, drawn.get(name, ""), now, yours, typed is not None))
    if any(each.is_changed for each in differences):
        raise _ChangedError(stored, differences)


def _drawn_from(request: HttpRequest) -> dict[str, Any]:
    """What cannot be read showed nothing, so all that is stored is news."""
    try:
        drawn = json.loads(request.POST[FIELD])
    except ValueError, RecursionError:
        return {}
    return drawn if isinstance(drawn, dict) else {}


def _typed(sent: QueryDict, name: str, like: Value) -> Value | None:
    """A browser sends nothing for a box that is not ticked."""
    if isinstance(like, bool):
        return name in sent
    if isinstance(like, list):
        return sorted(sent.getlist(name))
    return sent.get(name, "").replace("\r\n", "\n") if name in sent else None


def _ask(request: HttpRequest, error: _ChangedError) -> HttpResponse:
    """Says what changed, with the means to send the form again as one that has shown it."""
    changed = [each for each in error.differences if each.is_changed]
    newer = {each.name: each.now for each in changed if each.is_kept}
    newer[FIELD] = json.dumps(error.stored.now)
    context: dict[str, Any] = {"changed": changed, "saves": any(each.yours for each in error.differences)}
    if HtmxDetails(request):
        response = render(request, "web/parts/stale_form.html", context | {"newer": newer})
        return reswap(retarget(response, "find .form-refusal"), "innerHTML")
    secrets = getattr(request, "sensitive_post_parameters", ())
    again = {name: sent for name, sent in request.POST.lists() if name not in (*_OF_THE_OLD_PAGE, *secrets)}
    context |= {
        "edits": [
            each
            for each in error.differences
            if not each.is_changed and each.yours not in (None, each.before)
        ],
        "again": list((again | {name: _as_sent(value) for name, value in newer.items()}).items()),
        "secrets": {name: WORDS[name] for name in secrets if request.POST.get(name)},
        "came_from": _came_from(request),
    }
    return render(request, "web/stale_form.html", context, status=HTTPStatus.CONFLICT)


def _as_sent(value: Value) -> list[str]:
    if isinstance(value, bool):
        return ["on"] if value else []
    return value if isinstance(value, list) else [value]


def _came_from(request: HttpRequest) -> str:
    page = request.POST.get("came_from") or request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else "/"
