"""Inference servers, and whether each serves its label's version."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpRequest
from ninja import Query, Status
from pydantic import Field

from registry import models
from registry.base import validation
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Name, Number, Page, Shown, Window
from registry.runs.api import runs
from registry.servers.operations import servers, verifications
from registry.servers.queries import server_states

router = Subject("servers")

_ADMIN = needs(models.Role.ADMIN)
_ONE = "/servers/{int:server_id}"

State = Literal[
    "matches", "no-difference-found", "older", "differs", "unreachable", "needs-key", "checking", "failed"
]


class Verification(Shown):
    run: int
    state: State
    """`no-difference-found` is weaker than `matches`: not all could be checked. `older` matches a version
    that the label held before. `failed` is the run's failure, not the server's."""
    version: Number
    """The label's, when the run started."""
    matched: Number | None
    """The version that it was shown to serve. Only `matches` and `older` have one."""
    resembles: Number | None
    """An earlier version of the label that it may still be on, since no difference from that was found."""
    summary: str
    created_at: datetime
    finished_at: datetime | None


class VerificationWithResult(Verification):
    result: dict[str, Any] | None
    """What `rolecall verify --json` gives for `version`. Null when the server gave no usable answer."""


class Server(Shown):
    id: int
    name: str
    url: str
    template: Name
    label: str
    model: str
    has_api_key: bool
    allow_private: bool
    version: int | None
    """The label's. Null when the label has been removed."""
    state: State | Literal["no-label"]
    verification: Verification | None
    """The newest against the label's version."""
    due_at: datetime | None
    """When it is verified again without being asked."""
    created_at: datetime


class Registration(Given):
    name: str
    url: str
    template: str
    label: str = models.PRODUCTION
    model: str = ""
    """What the server calls the model. Needed when it serves several."""
    api_key: Annotated[str | None, Field(repr=False)] = None
    """It is never shown. Null keeps the stored one, unless the URL changes. Empty removes it."""
    allow_private: bool = False
    """A token cannot allow a private address."""

    def registration(self) -> servers.Registration:
        fields = self.model_dump(exclude={"template"})
        return servers.Registration(template=find.template(self.template), **fields)


class ServerFilters(Window):
    template: Annotated[str, Field(max_length=100)] = ""


def _verification(row: models.Verification) -> Verification:
    times = {"created_at": row.run.created_at, "finished_at": row.run.finished_at}
    return Verification.of(row, run=row.run_id, summary=row.summary or row.run.error, **times)


def _shown(standing: server_states.Standing) -> Server:
    newest = standing.newest and _verification(standing.newest)
    return Server.of(standing.server, state=standing.state, verification=newest)


def _row(server_id: int) -> models.Server:
    return find.row(server_states.rows(), server_id)


def _server(server_id: int) -> Server:
    return _shown(*server_states.standings([_row(server_id)]))


@router.get("/servers", response=Page[Server])
def list_servers(request: HttpRequest, query: Query[ServerFilters]) -> Page[Server]:
    """List servers, each with the version that it matches."""
    rows = server_states.rows()
    rows = rows.filter(template__name=validation.storable(query.template)) if query.template else rows
    return Page(count=rows.count(), items=list(map(_shown, server_states.standings(query.cut(rows)))))


@router.post("/servers", response={201: Server}, openapi_extra=_ADMIN)
def register_server(request: HttpRequest, body: Registration) -> Server:
    """Register a server against a label, and start its first verification."""
    return _server(servers.register(body.registration(), actor(request)).pk)


@router.get(_ONE, response=Server)
def get_server(request: HttpRequest, server_id: int) -> Server:
    """Get a server."""
    return _server(server_id)


@router.put(_ONE, response=Server, openapi_extra=_ADMIN)
def update_server(request: HttpRequest, server_id: int, body: Registration) -> Server:
    """Edit a server, and verify it again.

    Another template, label, URL or model clears its verifications.
    Another template also ends its use as weights.
    """
    servers.update(_row(server_id), body.registration(), actor(request))
    return _server(server_id)


@router.delete(_ONE, response={204: None}, openapi_extra=_ADMIN)
def remove_server(request: HttpRequest, server_id: int) -> None:
    """Remove a server, with its verifications."""
    servers.remove(_row(server_id), actor(request))


@router.post(f"{_ONE}/verify", response={202: runs.Run})
def verify_server(request: HttpRequest, server_id: int) -> Status[runs.Run]:
    """Verify a server now.

    While a run is under way, it gives that run.
    """
    return runs.accepted(verifications.verify(_row(server_id), actor(request)))


@router.get(f"{_ONE}/verifications", response=Page[Verification])
def list_verifications(request: HttpRequest, server_id: int, query: Query[Window]) -> Page[Verification]:
    """List a server's verifications, newest first."""
    return query.page(server_states.verifications().filter(server=_row(server_id)), _verification)


@router.get(_ONE + "/verifications/{int:run_id}", response=VerificationWithResult)
def get_verification(request: HttpRequest, server_id: int, run_id: int) -> VerificationWithResult:
    """Get all that one run found: the first differing token, the stops, and what was not checked."""
    run = find.row(models.Run.objects.filter(verification__server=_row(server_id)), run_id)
    return VerificationWithResult.of(_verification(run.verification), result=run.verification.result)
