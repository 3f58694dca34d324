"""Gateways, and what they have counted."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Query

from registry import models
from registry.base.api.auth import actor
from registry.base.api.routing import Subject
from registry.base.api.shapes import Page, Shown, Window
from registry.servers.operations import gateways
from rolecall.gateway.report import GatewayReport, ServedVersion

router = Subject("servers")


class Gateway(Shown):
    id: int
    name: str
    has_stopped: bool
    started_at: datetime
    seen_at: datetime
    versions: list[ServedVersion]


@router.get("/gateways", response=Page[Gateway])
def list_gateways(request: HttpRequest, query: Query[Window]) -> Page[Gateway]:
    """List the gateways of the last 30 days, each with its counts for each version.

    Each start of a gateway is a new one.
    """
    rows = models.Gateway.objects.prefetch_related("traffic__version__template").order_by("-seen_at", "-pk")
    return query.page(rows, _shown)


@router.post("/gateways", response=Gateway)
def report_gateway(request: HttpRequest, body: GatewayReport) -> Gateway:
    """Report a gateway's versions and counts.

    `rolecall gateway` does this. It takes a token with the scope gateway.
    """
    return _shown(gateways.take_report(body, actor(request)))


def _shown(gateway: models.Gateway) -> Gateway:
    versions = [
        {
            "template": each.version.template.name,
            "label": each.label,
            "version": each.version.number,
            "state": each.state,
            "counts": each.counts,
        }
        for each in gateway.traffic.all()
    ]
    return Gateway.of(gateway, versions=versions)
