"""Prometheus metrics and JSON logs. Each server has its own, so nothing here is global."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import structlog
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector
from structlog import processors

Log = structlog.typing.FilteringBoundLogger

_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


def open_log(level: str) -> Log:
    """One JSON object a line, on standard error."""
    log: Log = structlog.wrap_logger(
        structlog.WriteLogger(sys.stderr),
        processors=[
            processors.add_log_level,
            processors.TimeStamper("iso"),
            processors.format_exc_info,
            processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
    ).bind()
    return log


class LibraryLogs(logging.Handler):
    """Passes libraries' warnings into the JSON log."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        write = self._log.error if record.levelno >= logging.ERROR else self._log.warning
        write("library", logger=record.name, message=record.getMessage(), exc_info=record.exc_info)


class Metrics(Collector):
    """Counts of what has happened. `gauges` gives the present state when it is scraped."""

    def __init__(self, gauges: Callable[[], Iterable[Metric]]) -> None:
        registry = self.registry = CollectorRegistry()
        self._gauges = gauges
        registry.register(self)
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"lightloom_{name}", meaning, labels, registry=registry)

        def seconds(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(
                f"lightloom_{name}", meaning, labels, registry=registry, buckets=_SECONDS
            )

        self.request_seconds = cache(
            seconds("request_seconds", "Time to answer.", "method", "route", "status").labels
        )
        self.wiring_seconds = cache(
            seconds("wiring_seconds", "From a commit until the devices hold it.", "state").labels
        )
        self.commit_seconds = seconds("commit_seconds", "Time to commit a batch.")
        self.events = cache(counter("events", "Events committed.", "kind").labels)
        self.store_failures = counter("store_failures", "Commits and reads that failed.")
        self.device_failures = counter("device_failures", "Visits that left a device wrong.")
        self.drifts = counter("drifts", "Times that a device was found changed.")
        self.connections_dropped = counter("connections_dropped", "Idle connections closed.")
        self.device_writes = 0

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("lightloom_device_writes", "Writes sent.", self.device_writes)
        yield from self._gauges()
