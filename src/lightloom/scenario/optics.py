"""The settings of the optical layers."""

from typing import Literal

from lightloom.scenario.costs import listed_price
from lightloom.scenario.section import ASSUMED, Amount, Seconds, Section, Share, setting

HALLEY = "Halley (Mishra and Sivalingam, arXiv 2611.04408)"

Forecasts = Literal["learned", "harmful", "silent"]


class Prediction(Section):
    """The forecasts of `predictive` control, and their guard."""

    forecasts: Forecasts = setting(
        "learned", "`learned`; or, to test the guard, `harmful` or `silent`."
    )
    epsilon: float = setting(
        0.01, "How much more than the deployed policy a layer may lose.", ge=1e-9, le=1
    )


class Lasers(Section):
    """The pool of each `photonic` server, and of each switch with co-packaged optics."""

    channels: int = setting(32, "Channels of a `photonic` server's pool.", HALLEY, ge=1, le=4_096)
    spares: int = setting(
        4, "Spare lasers in a pool. Unless set, `compare` tunes a switch's.", HALLEY, ge=0, le=4_096
    )
    p: Share = setting(
        0.0008, "A laser's chance of failing in one window.", "1% a year; 0.3% to 1.6% is reported"
    )
    rho: Share = setting(
        0.01, "Correlation of two lasers of a pool.", "fits to other hardware give 0.002 to 0.02"
    )
    window: Seconds = setting("30d", "Time between restocks.", ASSUMED, ge=60)
    loss: Literal["channels", "window"] = setting(
        "channels",
        "What a pool with no spare laser left loses until the restock: its dark `channels`, or, "
        "with `window`, all of them.",
    )
    more_spares: int = setting(
        4, "Spares to add to each pool, to see what they buy.", ge=0, le=4_096
    )
    spare_usd: Amount = listed_price("spare_laser", "The price of a spare laser.")


class Switching(Section):
    """Circuit switches, and the all-to-all traffic that may be scheduled on them."""

    all_to_all_share: Share = setting(
        0.0, "Share of communication that is all-to-all, under every control.", ASSUMED
    )
    all_to_all_bytes: float = setting(
        256e6, "What a chip has to spread in one all-to-all.", ASSUMED, ge=1, le=1e18
    )
    pod_delay: Seconds = setting(
        "47ms", "Time to change a circuit of a pod's switch.", "MixNet (2025), measured", le=3_600
    )
    server_delay: Seconds = setting(
        "7us", "The same inside a `photonic` server.", "quoted for silicon photonics", le=3_600
    )


class Rings(Section):
    """The microrings of `photonic` servers, and the training load that heats them."""

    drift_nm_per_k: float = setting(0.08, "A ring's drift.", HALLEY, ge=1e-6, le=10)
    linewidth_nm: float = setting(0.64, "The width of its resonance.", HALLEY, ge=1e-4, le=100)
    lock_penalty_db: float = setting(
        1.0, "Loss at which it is out of lock.", ASSUMED, ge=1e-3, le=30
    )
    loop_step: Seconds = setting("1ms", "Time between corrections.", ASSUMED, ge=1e-6)
    training_step: Seconds = setting("500ms", "Length of a training step.", ASSUMED, gt=0)
    jitter: Share = setting(0.02, "Deviation of that length, as a share of it.", ASSUMED)
    swing_k: float = setting(20.0, "How far computing heats a ring.", ASSUMED, ge=0, le=500)
    swing_spread: Share = setting(0.2, "Servers' swings differ by up to this share.", ASSUMED)
    settling: Seconds = setting("8ms", "Time constant of that heating.", ASSUMED)
    samples: int = setting(10_000, "Loop steps to simulate.", ge=100, le=2_000_000)


class HotSpares(Section):
    """Standby optical modules on `ocs` and `photonic`, each assigned to one server."""

    share: Share = setting(0.05, "Share of servers with one, under every control.", ASSUMED)
    restart: Seconds = setting(
        "1m", "Time to start again after a module fails on such a server, if shorter.", ASSUMED
    )
    horizon: Seconds = setting("7d", "A risk is the chance of a fault within this.", gt=0, le=3e7)
    refresh: Seconds = setting("1d", "How often standby modules may move.", ge=60)


class OpticalSections(Section):
    """The tables of the optical layers."""

    prediction: Prediction = Prediction()
    lasers: Lasers = Lasers()
    switching: Switching = Switching()
    rings: Rings = Rings()
    hot_spares: HotSpares = HotSpares()
