"""A gateway's counts, for Prometheus."""

from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rolecall.gateway.report import Counts
from rolecall.gateway.routes import Route

_PREFIX = "rolecall_gateway_"
_BUCKETS = (0.005, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)


class Metrics(Collector):
    def __init__(self, routes: Sequence[Route]) -> None:
        self._routes, self._registry = routes, CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.prompting, self.first_news = (
            Histogram(_PREFIX + name, said, ["model"], buckets=_BUCKETS, registry=self._registry)
            for name, said in (
                ("prompt_seconds", "From a request's body to its IDs."),
                ("first_token_seconds", "From a request's body to the first part of its reply."),
            )
        )

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        for name, field in Counts.model_fields.items():
            counter = CounterMetricFamily(
                _PREFIX + name, field.description or "Requests.", labels=["model", "version"]
            )
            for route in self._routes:
                for version, counts in list(route.counts.items()):
                    counter.add_metric([route.plan.id, str(version)], counts[name])
            yield counter
        gauges: dict[tuple[str, str], Callable[[Route], float]] = {
            ("ready", "Whether it can answer."): lambda route: bool(route.served and route.server),
            ("version", "The version that it serves."): lambda route: (
                route.served.version if route.served else 0
            ),
            ("stale", "Whether that may not be the label's."): lambda route: bool(
                route.problems.keys() - {"server"}
            ),
            ("in_flight", "Its unfinished requests."): lambda route: (
                route.served.requests if route.served else 0
            ),
        }
        for (name, said), value_of in gauges.items():
            gauge = GaugeMetricFamily(_PREFIX + name, said, labels=["model"])
            for route in self._routes:
                gauge.add_metric([route.plan.id], value_of(route))
            yield gauge
