"""Prometheus's series, and the text in which exporters expose them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict

from lightloom.errors import InputError
from lightloom.formats.cells import shown
from lightloom.formats.telemetry.sensors import (
    OF_LINK,
    WHOLE_MODULE,
    Capture,
    Quantity,
    dbm,
    lane_number,
    serial_number,
)
from lightloom.scenario.prometheus import Exporter, Meaning

LOOKS_LIKE = re.compile(r'^(?:# (?:HELP|TYPE) [\w:]+ |[\w:]+\{\w+=")', re.MULTILINE)
ADVICE = (
    "run yuuki/mlxlink_exporter on hosts with NVIDIA's adapters, wobcom/transceiver-exporter on "
    "others, or node_exporter's infiniband collector for link-downs alone"
)
EXPORTERS = (
    Exporter(
        name="mlxlink_exporter",
        port=("device", "port"),
        lane="lane",
        first_lane=0,
        serial="serial_number",
        metrics={
            "mlxlink_link_down_total": "link_downs",
            "mlxlink_raw_physical_ber": "pre_fec_ber",
            "mlxlink_effective_physical_errors_total": "uncorrected_errors",
            "mlxlink_module_bias_current_amperes": "bias_a",
            "mlxlink_module_tx_power_dbm": "tx_dbm",
            "mlxlink_module_rx_power_dbm": "rx_dbm",
            "mlxlink_module_temperature_celsius": "temperature_c",
            "mlxlink_module_info": "serial",
            "mlxlink_collector_up": "up",
        },
    ),
    Exporter(
        name="transceiver-exporter",
        port=("interface",),
        lane="laser_index",
        first_lane=0,
        serial="vendor_serial_number",
        metrics={
            "transceiver_laser_bias_current_milliamperes": "bias_ma",
            "transceiver_laser_tx_power_milliwatts": "tx_mw",
            "transceiver_laser_rx_power_milliwatts": "rx_mw",
            "transceiver_laser_tx_power_dbm": "tx_dbm",
            "transceiver_laser_rx_power_dbm": "rx_dbm",
            "transceiver_module_temperature_degrees_celsius": "temperature_c",
            "transceiver_vendor_serial_number_info": "serial",
        },
    ),
    Exporter(
        name="sonic-exporter",
        port=("device",),
        lane="unit",
        metrics={
            "sonic_interface_optic_transmit_power_dbm": "tx_dbm",
            "sonic_interface_optic_receive_power_dbm": "rx_dbm",
        },
    ),
    Exporter(
        name="node_exporter",
        port=("device", "port"),
        metrics={
            "node_infiniband_link_downed_total": "link_downs",
            "node_infiniband_symbol_error_total": "uncorrected_errors",
        },
    ),
    Exporter(
        name="UFM Telemetry",
        host="node_guid",
        port=("port_num",),
        metrics={
            "Link_Down_IB": "link_downs",
            "Symbol_Errors": "uncorrected_errors",
            "Module_Temperature": "temperature_c",
        },
    ),
    Exporter(
        name="gnmic",
        host="source",
        port=("interface_name", "component_name"),
        lane="channel_index",
        metrics={
            "*interface_state_counters_link_transitions": "link_transitions",
            "*interface_state_counters_carrier_transitions": "link_transitions",
            "*ethernet_state_counters_fec_uncorrectable_blocks": "uncorrected_errors",
            "*ethernet_state_pre_fec_ber_instant": "pre_fec_ber",
            "*transceiver_state_pre_fec_ber_instant": "pre_fec_ber",
            "*physical_channels_channel_state_laser_bias_current_instant": "bias_ma",
            "*physical_channels_channel_state_output_power_instant": "tx_dbm",
            "*physical_channels_channel_state_input_power_instant": "rx_dbm",
        },
    ),
)
"""Of two metrics that count the same thing on one link, the first is read."""

# Each meaning's quantity, and how many of its units make one of ours, or one milliwatt.
UNITS: dict[Meaning, tuple[Quantity, float]] = {
    "bias_a": ("bias", 1e-3),
    "bias_ma": ("bias", 1),
    "bias_ua": ("bias", 1e3),
    "tx_dbm": ("tx", 1),
    "tx_mw": ("tx", 1),
    "tx_uw": ("tx", 1e3),
    "rx_dbm": ("rx", 1),
    "rx_mw": ("rx", 1),
    "rx_uw": ("rx", 1e3),
    "temperature_c": ("temperature", 1),
    "link_downs": ("link_downs", 1),
    "link_transitions": ("link_downs", 2),
    "pre_fec_ber": ("pre_fec_ber", 1),
    "uncorrected_errors": ("uncorrected_errors", 1),
}
_NAME = re.compile(r"\s*([\w:]*)")
_ADDRESS = re.compile(r"\[(.*)\](?::\d+)?|([^:]*):\d+")

Labels = Mapping[str, str]


class Series(TypedDict):
    """As Prometheus answers. A sample is a time or None, and a number that may be text."""

    metric: Labels
    values: list[Sequence[Any]]


class KnownMetric(NamedTuple):
    """A metric that was found. A lower `rank` is preferred."""

    rank: int
    name: str
    exporter: Exporter
    meaning: Meaning

    def link(self, labels: Labels) -> tuple[str, str]:
        """The host and the port of one of its series. Either may be empty."""
        host = labels.get("node") or labels.get("host")
        host = host or _less_port(labels.get(self.exporter.host) or labels.get("instance", ""))
        return host, "/".join(filter(None, map(labels.get, self.exporter.port)))


@lru_cache(maxsize=1_024)
def _less_port(address: str) -> str:
    return match[1] or match[2] if (match := _ADDRESS.fullmatch(address)) else address


_lane_number = lru_cache(maxsize=1_024)(lane_number)


def known_metrics(names: Iterable[str], own: Sequence[Exporter] = ()) -> list[KnownMetric]:
    """Those of the names that tell of links, in order of rank. A user's `own` come first."""
    names, found = sorted(set(names)), dict[str, KnownMetric]()
    table = ((each, *metric) for each in (*own, *EXPORTERS) for metric in each.metrics.items())
    for rank, (exporter, pattern, meaning) in enumerate(table):
        for name in names:
            if name.endswith(pattern[1:]) if pattern.startswith("*") else name == pattern:
                found.setdefault(name, KnownMetric(rank, name, exporter, meaning))
    return list(found.values())


class SeriesReader:
    """Gathers samples into one capture for each exporter, link and time.

    Keep one for as long as its readings go to one watch, since it remembers which metric counts for
    each link: a flap that two exporters count is one flap.
    """

    def __init__(self) -> None:
        self._counted_by: dict[tuple[str, str, Quantity], int] = {}
        self._from_zero: set[tuple[str, str]] = set()

    def captures(
        self, metrics: Iterable[tuple[KnownMetric, Sequence[Series]]], skipped: Counter[str]
    ) -> list[Capture]:
        """Give the metrics in order of rank. Samples that are left out are counted in `skipped`."""
        found: dict[tuple[str, str, str, float | None], Capture] = {}
        failed = set()
        for metric, all_series in metrics:
            exporter, meaning = metric.exporter, metric.meaning
            quantity, scale = UNITS.get(meaning, (None, 1))
            linear, of_lane = meaning.endswith("w"), quantity not in (None, *OF_LINK, *WHOLE_MODULE)
            if of_lane and exporter.first_lane is None:
                zeros = (x["metric"] for x in all_series if x["metric"].get(exporter.lane) == "0")
                self._from_zero.update((exporter.name, metric.link(each)[0]) for each in zeros)
            for series in all_series:
                labels = series["metric"]
                host, port = metric.link(labels)
                if quantity in OF_LINK and not self._counts(metric, host, port, quantity):
                    continue
                lane = self._lane(metric, host, labels) if of_lane else 0
                for time_s, written in series["values"]:
                    key, value = (exporter.name, host, port, time_s), float(written) / scale
                    if not (capture := found.get(key)):
                        capture = found[key] = Capture(
                            exporter.name, host or None, port or None, port or None, time=time_s
                        )
                    if meaning == "serial":
                        capture.serial = serial_number(labels.get(exporter.serial))
                    elif quantity is None:
                        if not value:
                            failed.add(key)
                    elif value != value or (linear and value < 0):
                        skipped["not a reading"] += 1
                    else:
                        value = dbm(value) if linear else value
                        if capture.values.setdefault((lane, quantity), value) != value:
                            skipped["another series has the same host, port and lane"] += 1
        if failed:
            skipped["the exporter could not read the port"] += len(failed)
        return [capture for key, capture in found.items() if capture.values and key not in failed]

    def _counts(self, metric: KnownMetric, host: str, port: str, quantity: Quantity) -> bool:
        key = host, port, quantity
        self._counted_by[key] = rank = min(self._counted_by.get(key, metric.rank), metric.rank)
        return rank == metric.rank

    def _lane(self, metric: KnownMetric, host: str, labels: Labels) -> int:
        exporter = metric.exporter
        if not (label := labels.get(exporter.lane)):
            return 1
        from_zero = exporter.first_lane == 0 or (exporter.name, host) in self._from_zero
        return max(_lane_number(label, metric.name) + from_zero, 1)


def is_exposition(text: str) -> bool:
    return bool(LOOKS_LIKE.search(text))


def parse_exposition(text: str, where: str) -> list[Capture]:
    """Read what an exporter serves at `/metrics`, or Prometheus at `/federate`."""
    from prometheus_client.parser import text_string_to_metric_families

    lines = text.split("\n")
    names = [match[1] if (match := _NAME.match(line)) else "" for line in lines]
    metrics = {metric.name: (metric, list[Series]()) for metric in known_metrics(names)}
    if not metrics:
        raise InputError(f"{where}: no metric there tells of links; {ADVICE}")
    # OpenMetrics counts seconds, which the parser takes for milliseconds.
    unit = 1000 if text.rstrip().endswith("# EOF") else 1
    for number, (name, line) in enumerate(zip(names, lines, strict=True), 1):
        if name in metrics:
            try:
                [[sample]] = (family.samples for family in text_string_to_metric_families(line))
                stamp = sample.timestamp and round(float(sample.timestamp) * unit, 3)
                if stamp and not 0 < stamp < 1e11:
                    raise ValueError
                metrics[name][1].append(
                    Series(metric=sample.labels, values=[(stamp, float(sample.value))])
                )
            except (ValueError, IndexError, OverflowError):
                problem = f"{shown(line)} is not a sample; fetch the metrics again"
                raise InputError(f"{where}, line {number}: {problem}") from None
    skipped = Counter[str]()
    captures = SeriesReader().captures(metrics.values(), skipped)
    for capture in captures[:1]:
        capture.doubts += [(None, f"{n:,} left out: {why}") for why, n in skipped.items()]
    return captures
