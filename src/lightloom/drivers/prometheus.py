"""Links' readings, from Prometheus or anything that has its HTTP API.

    with PrometheusReader(url, scenario.prometheus) as reader:
        for line in reader.survey(now).lines(): ...      # once, at the start
        read = reader.latest(now)                        # each round
        watch.step(now, read.lanes)                      # show read.skipped and read.warnings

Making one asks nothing of the server. Each method raises `LightloomError`, in words for the user,
if the server is away, slow, or answers with something else; the reader may then be tried again.
"""

import json
import math
import os
import re
import ssl
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import httpx

from lightloom.errors import InputError, LightloomError
from lightloom.formats.documents import read_text
from lightloom.formats.telemetry import Telemetry
from lightloom.formats.telemetry.exporters import (
    ADVICE,
    UNITS,
    KnownMetric,
    Series,
    SeriesReader,
    known_metrics,
)
from lightloom.formats.telemetry.status import judge
from lightloom.limits import DOCUMENT_BYTES
from lightloom.records import Lane
from lightloom.scenario.prometheus import Prometheus
from lightloom.units import DAY_S, HOUR_S, MINUTE_S, format_duration

TOKEN_VARIABLE = "LIGHTLOOM_PROMETHEUS_TOKEN"

_WANTED = {
    "link_downs": "link-downs",
    "pre_fec_ber": "error rates",
    "uncorrected_errors": "uncorrected errors",
    "rx": "received light",
    "tx": "transmitted light",
    "bias": "laser bias",
    "serial": "serial numbers",
}
_PAGE_SAMPLES, _REPLAY_SAMPLES = 500_000, 20_000_000
# Prometheus gives a series at most 11,000 points.
_MOST_STEPS, _LONGEST_STEP_S = 10_000, 30 * MINUTE_S


class _TooMuchError(LightloomError):
    """A shorter stretch of time may be answered."""


@dataclass(frozen=True, slots=True)
class Survey:
    """What a Prometheus has. With no `links`, `lines` says which exporter to run."""

    exporters: dict[str, int]
    """How many links each reports."""
    hosts: list[str]
    links: int
    missing: dict[str, int]
    """Each kind of reading that some links lack, in words, and how many lack it."""
    series: int

    def lines(self) -> list[str]:
        if not self.links:
            return [
                f"Prometheus has no links' metrics for that time: {ADVICE}, "
                "or give your own names in prometheus.exporters"
            ]
        found = ", ".join(f"{name} (links: {links:,})" for name, links in self.exporters.items())
        lines = [f"Found {found}. In all, links: {self.links:,}, on hosts: {len(self.hosts):,}."]
        if self.missing:
            lacks = (f"{what} (links: {links:,})" for what, links in self.missing.items())
            lines.append(f"Missing: {', '.join(lacks)}.")
        return lines


class PrometheusReader:
    """Keep one for each watch. Times are seconds since 1970."""

    def __init__(self, url: str, settings: Prometheus) -> None:
        self._settings, self._series = settings, SeriesReader()
        try:
            address = httpx.URL(url.strip() if "://" in url else f"http://{url.strip()}")
            if address.scheme not in ("http", "https") or not address.host:
                raise ValueError
            if not 0 <= (address.port or 0) <= 65_535:
                raise ValueError
        except (httpx.InvalidURL, ValueError):
            raise InputError("--prometheus: write its address as http://HOST:PORT") from None
        self.name = f"Prometheus at {address.copy_with(userinfo=b'', query=None)}"
        """For messages; it has no password."""
        try:
            trusted = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            problem = f"{settings.ca_file} cannot be read ({error}); give certificates as PEM"
            raise InputError(f"prometheus.ca_file: {problem}") from None
        for label in settings.labels:
            if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]*", label):
                raise InputError(f"prometheus.labels: {label!r} is not a label's name; correct it")
        self._authorization()
        self._http = httpx.Client(
            base_url=address,
            timeout=settings.timeout,
            verify=trusted,
            # Without TLS, a proxy from the environment would be shown the token.
            trust_env=address.scheme == "https",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def survey(self, now: float, since: float | None = None) -> Survey:
        """Which exporters and links it knows of, lately or `since` then. It reads no samples."""
        start = now - self._settings.window if since is None else since
        has, exporters = defaultdict[str, set[object]](set), defaultdict[str, set[object]](set)
        links, series = set(), 0
        with self._understood():
            for metric in self._metrics(start, now):
                query = {"match[]": self._selector(metric), "start": start, "end": now}
                listed = self._ask("series", query)
                found = {link for link in map(metric.link, listed) if link[0]}
                has[UNITS.get(metric.meaning, [metric.meaning])[0]] |= found
                if found and metric.meaning in UNITS:
                    exporters[metric.exporter.name] |= found
                    links |= found
                series += len(listed)
        return Survey(
            {name: len(found) for name, found in exporters.items()},
            sorted({host for host, _ in links}),
            len(links),
            {words: n for kind, words in _WANTED.items() if (n := len(links - has[kind]))},
            series,
        )

    def latest(self, now: float) -> Telemetry:
        """Each series' last sample within `prometheus.window`, as lanes with the sample's own time.

        So a link whose exporter has stopped gives nothing new, and then nothing. The watch skips
        a reading that it has had. If there is none at all, `warnings` says so.
        """
        read, window_s = Telemetry(), self._settings.window
        with self._understood():
            metrics = self._metrics(now - window_s, now)
            last = ((metric, self._last(metric, now - window_s, now)) for metric in metrics)
            for capture in self._series.captures(last, read.skipped):
                read.lanes += judge(capture)[0]
        if not read.lanes:
            age = format_duration(window_s)
            read.warnings.append(f"{self.name} has no reading of a link from the last {age}")
        return read

    def fitting_step(self, survey: Survey, start: float, end: float) -> float:
        """The `step` for a history: the setting, or else 0 unless that gives too many samples."""
        if self._settings.step is not None:
            return math.ceil(self._settings.step)
        with self._understood():
            last_hour = sum(
                float(row["value"][1])
                for metric in self._metrics(start, end)
                for query in [f"sum(count_over_time({self._selector(metric)}[1h]))"]
                for row in self._ask("query", {"query": query, "time": end})["result"]
            )
        if last_hour * (end - start) / HOUR_S <= _REPLAY_SAMPLES:
            return 0
        minutes = math.ceil(survey.series * (end - start) / _REPLAY_SAMPLES / MINUTE_S)
        return min(minutes * MINUTE_S, _LONGEST_STEP_S)

    def history(
        self, start: float, end: float, skipped: Counter[str], step: float = 0
    ) -> Iterator[Lane]:
        """The readings after `start`, in order of time, fetched a page at a time.

        With a `step` of whole seconds, each series gives its last sample in each step, dated at the
        step's end. A step without a sample gives nothing.
        """
        unit = int(step) or 1
        with self._understood():
            metrics, end = self._metrics(start, end), math.ceil(end)
            # Whole steps back from the end, so that the latest samples count.
            at = end - math.ceil((end - start) / unit) * unit
            longest = max(min(int(DAY_S // unit), _MOST_STEPS if step else math.inf), 1)
            units = math.ceil(5 * MINUTE_S / unit)
            while at < end:
                until, left_out = min(at + units * unit, end), Counter[str]()
                try:
                    page = self._page(metrics, at, until, step, 4 * _PAGE_SAMPLES * (units > 1))
                    captures = self._series.captures(page, left_out)
                except _TooMuchError:
                    if units == 1:
                        raise
                    longest = units = units // 2
                    continue
                captures.sort(key=lambda capture: capture.time or 0)
                if sum(len(capture.values) for capture in captures) < _PAGE_SAMPLES / 2:
                    units = int(min(2 * units, longest))
                skipped += left_out
                yield from (lane for capture in captures for lane in judge(capture)[0])
                at, captures = until, []

    def _last(self, metric: KnownMetric, after: float, end: float) -> list[Series]:
        found = self._samples(metric, after, end)
        for series in found:
            del series["values"][:-1]
        return found

    def _page(
        self, metrics: Sequence[KnownMetric], after: float, end: float, step: float, most: int
    ) -> Iterator[tuple[KnownMetric, list[Series]]]:
        count = 0
        for metric in metrics:
            found = self._samples(metric, after, end, step)
            for series in found:
                # Before version 3, a range includes its start.
                if series["values"][0][0] <= after:
                    del series["values"][0]
                count += len(series["values"])
            if most and count > most:
                raise _TooMuchError
            yield metric, found

    def _samples(
        self, metric: KnownMetric, after: float, end: float, step: float = 0
    ) -> list[Series]:
        """A bare name would repeat an old sample, dated at the time of the query."""
        selector = self._selector(metric)
        if step:
            query = f"last_over_time({selector}[{int(step)}s])"
            steps = {"start": after + step, "end": end, "step": step}
            return list(self._ask("query_range", {"query": query, **steps})["result"])
        query = f"{selector}[{round((end - after) * 1000)}ms]"
        return list(self._ask("query", {"query": query, "time": end})["result"])

    def _metrics(self, start: float, end: float) -> list[KnownMetric]:
        names = self._ask("label/__name__/values", {"start": start, "end": end})
        return known_metrics(names or (), self._settings.exporters)

    def _selector(self, metric: KnownMetric) -> str:
        """A string of JSON is also one of PromQL, so every name stays text."""
        labels = (self._settings.labels | {"__name__": metric.name}).items()
        return "{" + ",".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in labels) + "}"

    def _authorization(self) -> dict[str, str]:
        """Read for each query, since tokens are rotated."""
        file = self._settings.token_file
        token = (read_text(file) if file else os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError(f"{file or TOKEN_VARIABLE}: a token is one line of printable ASCII")
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _ask(self, path: str, query: dict[str, Any]) -> Any:
        body, deadline = bytearray(), time.monotonic() + self._settings.timeout
        try:
            with self._http.stream(
                "GET", f"api/v1/{path}", params=query, headers=self._authorization()
            ) as answer:
                for chunk in answer.iter_bytes():
                    body += chunk
                    if len(body) > DOCUMENT_BYTES.most:
                        limit = (
                            f"{DOCUMENT_BYTES.most:,} bytes; narrow prometheus.labels or .window"
                        )
                        raise _TooMuchError(f"{self.name} answers with more than {limit}")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("timed out")
        except httpx.RequestError as error:
            remedy = "give prometheus.ca_file" if "CERTIFICATE" in str(error) else "is it running?"
            raise LightloomError(f"no answer from {self.name} ({error}): {remedy}") from None
        if answer.status_code in (401, 403):
            raise LightloomError(
                f"{self.name} refuses the query ({answer.status_code}): "
                f"give a token in {TOKEN_VARIABLE} or prometheus.token_file"
            )
        if not answer.is_success:
            said = " ".join(body[:300].decode(errors="replace").split())
            kind = (
                _TooMuchError if answer.status_code == 422 or "timeout" in said else LightloomError
            )
            raise kind(f"{self.name} answers {answer.status_code} at {answer.url.path}: {said!r}")
        return json.loads(body)["data"]

    @contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except LightloomError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            problem = "does not answer as Prometheus does: check the address"
            raise LightloomError(f"{self.name} {problem}") from None
