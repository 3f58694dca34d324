"""Taking a gateway's report."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from registry.base import permissions, validation
from registry.models import Gateway, Traffic, User, Version
from rolecall.gateway.report import GatewayReport

KEPT = timedelta(days=30)


@transaction.atomic
def take_report(report: GatewayReport, user: User) -> Gateway:
    """A version that the registry lacks, as after a restore, is passed over."""
    permissions.require_gateway(user)
    now, name = timezone.now(), validation.line(report.name, "A gateway's name", 100)
    gateway, is_new = Gateway.objects.update_or_create(
        token=user.token,
        key=report.key,
        defaults={"name": name, "seen_at": now, "has_stopped": report.is_stopping},
    )
    if is_new:
        Gateway.objects.filter(seen_at__lt=now - KEPT).delete()
    names, numbers = {each.template for each in report.versions}, {each.version for each in report.versions}
    known = Version.objects.filter(template__name__in=names, number__in=numbers)
    ids = {(name, number): pk for pk, name, number in known.values_list("pk", "template__name", "number")}
    rows = {
        (pk, each.label): Traffic(
            gateway=gateway,
            version_id=pk,
            label=each.label,
            state=each.state,
            counts=each.counts.model_dump(),
        )
        for each in report.versions
        if (pk := ids.get((each.template, each.version)))
    }
    gateway.traffic.all().delete()
    Traffic.objects.bulk_create(rows.values())
    return gateway
