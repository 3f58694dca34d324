"""Which server matches which version, for the pages and the API."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery

from registry.models import Label, Server, Verification

NO_LABEL = "no-label"


@dataclass(frozen=True)
class Standing:
    """`version` is the number of the label's. `answered` is the newest verification that has an outcome.

    Only verifications against that version count, so a result for an earlier version is never shown.
    """

    server: Server
    version: int | None
    newest: Verification | None
    answered: Verification | None

    @property
    def state(self) -> str:
        return self.newest.state if self.newest else NO_LABEL


def rows() -> QuerySet[Server]:
    """With all that `standings` reads."""
    own = Verification.objects.filter(
        server=OuterRef("pk"), version__template=OuterRef("template"), version__labels__name=OuterRef("label")
    )
    own = own.order_by("-pk")
    label = Label.objects.filter(template=OuterRef("template"), name=OuterRef("label"))
    servers = Server.objects.select_related("template").order_by("template__name", "label", "name")
    return servers.annotate(
        version=Subquery(label.values("version__number")),
        newest=Subquery(own.values("pk")[:1]),
        answered=Subquery(own.exclude(outcome="").values("pk")[:1]),
    )


def standings(servers: Iterable[Server]) -> list[Standing]:
    """In one more query."""
    found = [(server, vars(server)) for server in servers]
    known = verifications().in_bulk(
        {row[name] for _, row in found for name in ("newest", "answered")} - {None}
    )
    return [
        Standing(server, row["version"], known.get(row["newest"]), known.get(row["answered"]))
        for server, row in found
    ]


def verifications() -> QuerySet[Verification]:
    """The newest first. Their results and their versions' sources are left out, being large."""
    found = Verification.objects.select_related("run__author", "version__template", "matched", "resembles")
    return found.defer("result", "version__sources", "matched__sources", "resembles__sources").order_by("-pk")
