"""The settings of the link watch."""

from pathlib import Path

from lightloom.control.watch.settings import WatchSettings
from lightloom.scenario.optics import OpticalSections
from lightloom.scenario.section import ASSUMED, Seconds, Section, Share, setting


class Watching(Section):
    """Holding hosts out of new jobs before their links fail."""

    budget: Share = setting(0.02, "Share of hosts that may be held at once; at least one host.")
    job_chips: int | None = setting(
        None,
        "Chips of the job that a host's fault would stop. Unless set, 1,024; in a replay, the "
        "mean by chip time.",
        ASSUMED,
        ge=1,
        le=10**8,
        examples=[1_024],
    )
    host_chips: int | None = setting(
        None,
        "Chips that a hold leaves idle. Unless set, 8; in a replay, the design's own.",
        ASSUMED,
        ge=1,
        le=10**6,
        examples=[8],
    )
    fault_cost: Seconds = setting(
        "25m", "Time that the job loses: half a checkpoint interval and a restart.", ASSUMED, ge=1
    )
    probation: Seconds = setting(
        "1d", "How long a hold lasts after the last sign of trouble.", ASSUMED, ge=1
    )
    max_age: Seconds = setting("1h", "An older reading starts no hold.", ASSUMED, ge=1)
    flaps: int = setting(2, "Threshold: link-downs in a day.", ASSUMED, ge=1, le=10**9)
    uncorrected_errors: int = setting(
        10, "Threshold: uncorrected errors in a day.", ASSUMED, ge=1, le=10**18
    )
    pre_fec_ber: float = setting(
        2.4e-4, "Threshold: the error rate that FEC can just correct.", "RS(544,514)", gt=0, le=1
    )
    light_margin_db: float = setting(
        6.0, "Light that a link can lose before it fails.", ASSUMED, gt=0, le=100
    )
    credit: Seconds = setting(
        "7d", "How long forecasts may hold the whole budget in vain before the guard stops them."
    )
    every: Seconds = setting("1m", "A server's time between rounds.", ge=0.1, le=86_400)
    overrule: Seconds = setting("1d", "How long a host whose hold was overruled is left alone.")
    links: Path | None = setting(
        None, "A table of switch, port, host or peer, and peer_port.", examples=["links.csv"]
    )


class WatchSections(OpticalSections):
    """The watch's table, beside those whose guard and horizon it shares."""

    watch: Watching = Watching()

    def watch_settings(self) -> WatchSettings:
        given = {k: v for k, v in self.watch if v is not None and k in WatchSettings.__slots__}
        return WatchSettings(
            **{"job_chips": 1_024, "host_chips": 8} | given,
            epsilon=self.prediction.epsilon,
            horizon=self.hot_spares.horizon,
        )
