"""What each form that edits something would overwrite.

A form names what it shows with `{% editing KIND thing %}`, and `STORED` reads the same for its route.
A value that has the name of one of the form's fields is spelled as that field sends it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.crypto import salted_hmac

from registry.base import locks, lookup, validation
from registry.base.pages.context import user_of
from registry.model_runs.operations import weights
from registry.model_runs.pages.weights import as_stored
from registry.models import Case, Change, Comment, Dataset, Label, Review, Server, Template, User, Webhook
from registry.versions.operations import labels

Value = str | bool | list[str]
Values = dict[str, Value]

# Where a field's name does not say it.
WORDS = {
    "allow_private": "Private addresses allowed",
    "api_key": "API key",
    "body": "Comment",
    "protected": "Protected labels",
    "stored_key": "API key",
    "url": "URL",
    "wants_email": "Notifications by email",
}


@dataclass(frozen=True)
class Stored:
    """`yours` is what the request would put there, for values that are no field of the form."""

    now: Values
    yours: Values = field(default_factory=dict)


def _policy(template: Template) -> Values:
    return {"protected": sorted(template.protected_labels), "approvals": str(template.approvals)}


def _weights(given: Mapping[str, Any]) -> Values:
    """One value, since its fields mean nothing apart."""
    kind = given.get("kind", "")
    name, revision = given.get(kind, ""), given.get("revision", "") if kind == weights.Kind.HUB else ""
    return {"weights": f"{kind} {name}{f'@{revision}' if revision else ''}" if name else "the default"}


def _webhook(webhook: Webhook) -> Values:
    return _texts(webhook, "url", "template") | {
        "events": sorted(webhook.events),
        "allow_private": webhook.allow_private,
    }


def _secret(webhook: Webhook) -> Values:
    return {"secret": _mark(webhook.secret)}


def _server(server: Server) -> Values:
    texts = _texts(server, "name", "template", "label", "url", "model")
    return texts | {"allow_private": server.allow_private, "stored_key": _mark(server.api_key)}


def _labels(rows: Iterable[Mapping[str, Any]]) -> Values:
    return {f"label {row['name']}": f"v{row['version__number']}" for row in rows}


def _review(review: Review) -> Values:
    return {"review": f"{review.get_verdict_display()}, on {review.version}. {review.body}".strip()}


SHOWN: dict[str, Callable[[Any], Values]] = {
    "change": lambda change: _texts(change, "title", "description"),
    "comment": lambda comment: _texts(comment, "body"),
    "email": lambda user: {"email": user.email, "wants_email": user.wants_email},
    "label": lambda row: _labels([row]),
    "labels": _labels,
    "pin": lambda case: {"pinned_from": str(case.pinned_from or "")},
    "policy": _policy,
    "review": _review,
    "role": lambda person: _texts(person, "role"),
    "secret": _secret,
    "server": _server,
    "shape": lambda dataset: _texts(dataset, "shape"),
    "webhook": _webhook,
    "weights": _weights,
}


def _texts(row: object, *names: str) -> Values:
    return {name: str(getattr(row, name) or "") for name in names}


def _mark(secret: str) -> str:
    """Tells one secret from another, and nothing of either."""
    mark = salted_hmac("form mark", secret, algorithm="sha256").hexdigest()[:8]
    return secret and f"hidden, with the mark {mark}"


def _row(kind: str, model: Any, parameter: str, **yours: Value) -> Callable[..., Stored]:
    return lambda request, **given: Stored(SHOWN[kind](get_object_or_404(model, pk=given[parameter])), yours)


def _stored_email(request: HttpRequest) -> Stored:
    """Its operation takes no lock."""
    return Stored(SHOWN["email"](locks.held(User.objects.filter(pk=user_of(request).pk)).get()))


def _stored_weights(request: HttpRequest, name: str) -> Stored:
    return Stored(_weights(as_stored(lookup.template_or_404(name))), _weights(request.POST.dict()))


def _stored_label(request: HttpRequest, name: str, label: str = "", number: int | None = None) -> Stored:
    label = labels.label_name(label or request.POST.get("label", ""))
    rows = Label.objects.filter(template__name=name, name=label).values("name", "version__number")
    key = f"label {label}"
    return Stored({key: ""} | _labels(rows), {key: f"v{number}" if number else ""})


def _stored_pin(request: HttpRequest, name: str, number: int, case_id: int) -> Stored:
    return _row("pin", Case, "case_id", pinned_from=f"v{number}")(request, case_id=case_id)


def _stored_review(request: HttpRequest, change_id: int) -> Stored:
    names = map(validation.storable, request.POST.getlist("reviewer"))
    given = Review.objects.filter(change=change_id, reviewer__username__in=names)
    return Stored(_review(given.latest("pk")))


STORED: dict[str, Callable[..., Stored]] = {
    "registry:account": _stored_email,
    "registry:delete-case": _row("pin", Case, "case_id"),
    "registry:delete-webhook": _row("webhook", Webhook, "webhook_id"),
    "registry:dismiss-review": _stored_review,
    "registry:edit-comment": _row("comment", Comment, "comment_id"),
    "registry:edit-server": _row("server", Server, "server_id"),
    "registry:pin-case": _stored_pin,
    "registry:policy": lambda request, name: Stored(_policy(lookup.template_or_404(name))),
    "registry:remove-label": _stored_label,
    "registry:remove-server": _row("server", Server, "server_id"),
    "registry:reshape-dataset": _row("shape", Dataset, "dataset_id"),
    "registry:reword-change": _row("change", Change, "change_id"),
    "registry:rotate-webhook-secret": _row("secret", Webhook, "webhook_id"),
    "registry:set-label": _stored_label,
    "registry:set-role": _row("role", User, "person_id"),
    "registry:unpin-case": _row("pin", Case, "case_id", pinned_from=""),
    "registry:webhook": _row("webhook", Webhook, "webhook_id"),
    "registry:weights": _stored_weights,
}
