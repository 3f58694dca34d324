"""The weights that a template's model runs use. Only a worker's own settings can name a folder."""

import re
from typing import Any

from django.db import transaction

from registry.activity.operations import audit
from registry.base import locks, permissions, validation
from registry.base.errors import OperationError
from registry.models import PRODUCTION, Run, Server, Template, User, Weights
from registry.runs.operations import runs
from registry.versions.operations import labels
from rolecall.formats import hub

Kind = Weights.Kind
IMPORTED = "imported"
SERVER_GONE = "The server that stood in for the weights was removed, or serves another template."

_REVISION = re.compile(r"\w[\w./-]{0,199}", re.ASCII)


def of(template: Template) -> Weights | None:
    return chosen(template) or imported(template)


def chosen(template: Template) -> Weights | None:
    return Weights.objects.select_related("server").filter(template=template).first()


def imported(template: Template) -> Weights | None:
    """The hub model that production came from, at that revision."""
    version = labels.version_of(template, PRODUCTION) or template.latest_version()
    name, revision = version.provenance_source, version.provenance_revision
    return Weights(template=template, kind=Kind.HUB, name=name, revision=revision) if revision else None


def argument_for(template: Template) -> dict[str, Any]:
    """The weights as a run records them, so that a later choice leaves it alone."""
    weights = of(template)
    if weights is None:
        raise OperationError(f"{template} names no weights, since it did not come from the hub.")
    if weights.kind == Kind.HUB:
        return {"hub": weights.name, "revision": weights.revision}
    if weights.kind == Kind.ALIAS:
        return {"alias": weights.name}
    if weights.server is None:
        raise OperationError(f"{template} names no weights. {SERVER_GONE}")
    return {"server": weights.server.pk, "name": weights.server.name}


@transaction.atomic
def choose(template: Template, kind: str, name: str, revision: str, author: User) -> None:
    """`name` is a hub name, an alias or a server's name. The kind `IMPORTED` goes back to the default."""
    permissions.require_author(author)
    template.lock()
    before, after = chosen(template), _checked(template, kind, name.strip(), revision.strip())
    if details(before) == details(after):
        return
    if after:
        after.save()
    else:
        Weights.objects.filter(template=template).delete()
    summary = f"set the weights to {after or 'the model that it was imported from'}"
    audit.record(author, "weights.changed", summary, template, before=details(before), after=details(after))


def withdraw(sender: Server, admin: User, **_: object) -> None:
    """Before it goes to another template. Nothing takes its place, since that might be another model."""
    server, template = sender, sender.template
    unfinished = Run.objects.filter(kind__in=(Run.Kind.MODEL, Run.Kind.GENERATE), finished_at=None)
    for run in unfinished.filter(version__template=template):
        if run.arguments["weights"].get("server") == server.pk:
            runs.abandon(run, "bad-input", SERVER_GONE)
    before = details(chosen(template))
    if Weights.objects.filter(server=server).update(server=None):
        summary = f"moved the server {server}, which stood in for the weights, to another template"
        audit.record(
            admin, "weights.changed", summary, template, before=before, after=details(chosen(template))
        )


def _checked(template: Template, kind: str, name: str, revision: str) -> Weights | None:
    if kind not in (*Kind.values, IMPORTED):
        raise OperationError("Choose where the weights come from.")
    if kind == IMPORTED:
        return None
    if revision and kind != Kind.HUB:
        raise OperationError("Only a model on the hub has a revision.")
    if kind == Kind.HUB:
        return _on_the_hub(template, name, revision)
    if kind == Kind.ALIAS:
        return Weights(template=template, kind=kind, name=validation.slug(name, "An alias", 100))
    server = locks.held(template.servers.filter(name=name.lower())).first()
    if server is None:
        raise OperationError(f"No server named {name[:100]!r} is registered for {template}.")
    return Weights(template=template, kind=kind, server=server)


def _on_the_hub(template: Template, name: str, revision: str) -> Weights:
    repo, linked = hub.parse_name(validation.line(name, "The hub name", 500))
    if linked and revision and linked != revision:
        raise OperationError(f"The name gives the revision {linked}, and the revision field another.")
    revision = revision or linked or ""
    if revision and (not _REVISION.fullmatch(revision) or ".." in revision):
        raise OperationError(f"{revision[:100]!r} is not a revision: a branch, a tag or a commit.")
    return Weights(template=template, kind=Kind.HUB, name=repo, revision=revision)


def details(weights: Weights | None) -> dict[str, str] | None:
    if weights is None:
        return None
    name = weights.server.name if weights.server else weights.name
    return {"kind": weights.kind, "name": name, "revision": weights.revision}
