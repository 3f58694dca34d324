"""Which gateways run which version, and what they have counted for each."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from registry.models import Label, Traffic

_LISTED = timedelta(hours=1)
_MOST_VERSIONS = 5


class VersionTraffic(NamedTuple):
    number: int
    is_current: bool
    counts: Counter[str]

    @property
    def cells(self) -> list[tuple[int, float]]:
        """Each count that the pages show, with its percentage of the requests or of the replies."""
        requests, replies = (
            self.counts["requests"],
            sum(self.counts[each] for each in ("stop", "tool_calls", "length")),
        )
        wholes = dict.fromkeys(("refused", "failed", "neutralized"), requests)
        wholes |= dict.fromkeys(("stop", "tool_calls", "length", "unparsed"), replies)
        return [(self.counts[name], 100 * self.counts[name] / (whole or 1)) for name, whole in wholes.items()]


class LabelTraffic(NamedTuple):
    """Its version first, and then the newest others."""

    template: str
    label: str
    versions: list[VersionTraffic]


def rows(template: str = "") -> QuerySet[Traffic]:
    """`wanted` is the number of the label's version."""
    label = Label.objects.filter(template=OuterRef("version__template"), name=OuterRef("label"))
    found = Traffic.objects.filter(version__template__name=template) if template else Traffic.objects.all()
    return found.annotate(wanted=Subquery(label.values("version__number"))).order_by(
        "version__template__name", "label"
    )


def running(template: str = "") -> QuerySet[Traffic]:
    """A row for each label of each gateway that has not stopped. One that fell silent stays for an hour."""
    found = rows(template).filter(gateway__has_stopped=False, gateway__seen_at__gt=timezone.now() - _LISTED)
    found = (
        found.exclude(state="retired")
        .select_related("gateway", "version__template")
        .defer("version__sources")
    )
    return found.order_by("version__template__name", "label", "gateway__name", "-gateway__seen_at")


def by_label(template: str = "", label: str = "") -> list[LabelTraffic]:
    """The sums of all gateways, those that have stopped too."""
    found = rows(template).filter(label=label) if label else rows(template)
    sums: dict[tuple[str, str], dict[tuple[bool, int], Counter[str]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for name, held, number, wanted, counts in found.values_list(
        "version__template__name",
        "label",
        "version__number",
        "wanted",
        "counts",  # type: ignore[misc]
    ):
        sums[name, held][number == wanted, number].update(counts)
    return [
        LabelTraffic(
            *key,
            [
                VersionTraffic(n, is_current, each[is_current, n])
                for is_current, n in sorted(each, reverse=True)[:_MOST_VERSIONS]
            ],
        )
        for key, each in sums.items()
    ]
