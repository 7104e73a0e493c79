"""The inputs that an answer may rest on, each with the setting that changes it, and its range."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lightloom.machine.catalogue import Sourced
from lightloom.scenario import Scenario
from lightloom.scenario.costs import PARTS
from lightloom.scenario.scope import applies
from lightloom.scenario.setups import Setup
from lightloom.studies.capacity import Work, chip_s
from lightloom.timing.gains import usual_figures
from lightloom.twin.steps import is_modelled
from lightloom.twin.timing import speedup_of
from lightloom.units import YEAR_S

STEP_ERROR = 0.123
"""The step model's mean error on a set of measured runs that it was not fitted to: the median of
those in docs/models/training.md."""
SERVING_ERROR = 0.15
"""The serving model's median error on origins that it was not fitted to."""

Unit = Literal["usd", "duration", "share", "times", "chips", "choice"]

_FAULTS = 4.0
"""Meta's RSC-1 fails about so many times as often as the published rate, chip for chip."""
_PARTS = {
    "costs.chip_usd": "a chip",
    "costs.fiber_usd": "a cable",
    "costs.switch_port_usd": "a circuit-switch port",
    "costs.transceiver_usd": "a transceiver",
    "costs.nic_usd": "a NIC",
    "costs.packet_port_usd": "a packet-switch port",
    "costs.board_switch_usd": "a chip's share of a server's switches",
    "costs.rack_switch_usd": "a chip's share of a rack's switches",
    "costs.interposer_usd": "an interposer",
    "costs.core_port_usd": "a port of a circuit core",
    "costs.linear_module_usd": "a linear transceiver",
    "costs.engine_usd": "an optical engine",
    "lasers.spare_usd": "a spare laser",
}


@dataclass(frozen=True, slots=True)
class Assumption:
    """`setting` is as `--set` takes it, and `ends` are the plausible extremes."""

    name: str
    setting: str
    unit: Unit
    value: float | str
    ends: tuple[float | str, ...]
    doubted: bool = False
    """Whether it is our guess, and so may be a condition. A report tries the others too."""
    capacity: Callable[[float], float] | None = None
    """What a value multiplies capacity by, roughly, if that needs no replay."""
    inverse: bool = False
    """Whether costs follow its reciprocal."""

    @property
    def is_price(self) -> bool:
        return self.capacity is _unchanged

    def reaches(self, setup: Setup) -> bool:
        name, _, key = self.setting.rpartition(":")
        return (setup.name == name if name else setup.recipe.takes(key)) and applies(key, setup)

    def on(self, setup: Setup, value: float | str) -> Setup:
        key = self.setting.rpartition(":")[2]
        return setup.changed({key: self.spelt(value)}) if self.reaches(setup) else setup

    def spelt(self, value: float | str) -> str:
        if isinstance(value, str):
            return value
        return (
            f"{value / YEAR_S:g}y" if self.unit == "duration" and value > YEAR_S else f"{value:g}"
        )


def price_of(key: str) -> str:
    return f"the price of {_PARTS[key]}"


def assumptions_of(
    scenario: Scenario, work: Work, setups: Sequence[Setup], leaders: Sequence[Setup], lossy: bool
) -> list[Assumption]:
    """Those that can matter to these designs on this work. `leaders` are the first two."""
    found = [
        *_prices(scenario, setups),
        *_speeds(work, setups, leaders),
        *_networks(work, leaders),
        *_jobs(scenario, work),
        *_faults(scenario, work, setups, lossy),
    ]
    return [
        replace(each, ends=ends)
        for each in found
        if (ends := tuple(_rounded(end, each) for end in each.ends if end != each.value))
        and any(map(each.reaches, setups))
    ]


def _rounded(value: float | str, assumption: Assumption) -> float | str:
    exact = isinstance(value, str) or assumption.unit == "duration"
    return value if exact else float(f"{value:.3g}")


def _unchanged(_: float) -> float:
    return 1.0


def _prices(scenario: Scenario, setups: Sequence[Setup]) -> Iterator[Assumption]:
    """A price that all layouts share is changed for all. Any other is changed for one design."""
    prices: defaultdict[str, dict[str, tuple[Setup, Sourced, bool]]] = defaultdict(dict)
    for setup in setups:
        for part in (each for each in setup.design.parts if each.setting and each.usd):
            own = setup.scenario.value(part.setting)
            price = part.price or Sourced(own, own / 2, own * 2, part.source)
            doubted = bool(part.price and (price.placeholder or part.kind == "chip"))
            prices[part.setting][setup.name] = setup, price, doubted and price.low < price.high
    for key, uses in prices.items():
        if _bought_alike(key, setups):
            continue
        shared = [price for setup, price, _ in uses.values() if setup.recipe.takes(key)]
        apart = len(set(shared)) > 1 or len(shared) == 1 < len(uses)
        found = {}
        for name, (setup, price, doubted) in uses.items():
            alone = apart or not setup.recipe.takes(key)
            words, setting = price_of(key) + f" in {name}" * alone, f"{name}:" * alone + key
            ends = (price.low, price.high)
            found[setting] = Assumption(
                words, setting, "usd", price.value, ends, doubted, _unchanged
            )
        yield from found.values()
    others: tuple[tuple[str, str, Unit], ...] = (
        ("the life of the hardware", "costs.life", "duration"),
        ("the rate of interest", "costs.interest", "share"),
        ("a year's support, as a share of the hardware", "costs.support", "share"),
        ("a month's facility for a kW", "costs.facility_usd_per_kw", "usd"),
        ("the price of a kWh", "costs.usd_per_kwh", "usd"),
    )
    for words, key, unit in others:
        value, doubted = scenario.value(key), not scenario.is_set(key)
        ends = (value / 2, min(value * 2, 1.0) if unit == "share" else value * 2)
        yield Assumption(words, key, unit, value, ends, doubted, _unchanged, unit == "duration")


def _bought_alike(key: str, setups: Sequence[Setup]) -> bool:
    """Variants of one product that all have the same of a part pay the same for it."""
    bills = {tuple(at for at in each.design.parts if at.setting == key) for each in setups}
    first, *others = (each.recipe.product for each in setups)
    return len(bills) == 1 and bool(first and others) and all(each == first for each in others)


def _timed_alike(setups: Sequence[Setup]) -> bool:
    """An error of a model is then the same for all. Their optics and cores may differ."""
    alike = {
        (at.chip, replace(at.scale_up, rates=replace(at.scale_up.rates, core_group_nics=0)))
        for at in (each.design for each in setups)
    }
    efficiencies = {each.scenario.efficiency for each in setups}
    return len(alike) == len(efficiencies) == 1 < len({each.design.scale_out for each in setups})


def _speeds(work: Work, setups: Sequence[Setup], leaders: Sequence[Setup]) -> Iterator[Assumption]:
    """The step model's error: in each chip's speed-up, and in the steps of one of the leaders."""
    if _timed_alike(setups):
        return
    recording, jobs = work.workload.recording, work.sizes
    modelled = chip_s([job for job in jobs if is_modelled(setups[0].scenario, job)]) / chip_s(jobs)
    served = chip_s([job for job in jobs if job.service is not None]) / chip_s(jobs)
    for setup in setups if modelled + served < 1 - 1e-9 else ():
        chip, then = setup.design.chip, recording.design.chip
        if chip != then:
            value = speedup_of(setup, recording)
            # A job that is no typical one may be bound by arithmetic alone, or by memory alone.
            ends = (
                *(chip.bf16_tflops / then.bf16_tflops, chip.memory_gb_per_s / then.memory_gb_per_s),
                *(value / (1 + STEP_ERROR), value * (1 + STEP_ERROR)),
            )
            yield Assumption(
                f"the speed-up of {setup.name}'s chip",
                *(f"{setup.name}:jobs.speedup", "times", value, (min(ends), max(ends))),
                doubted=not setup.scenario.is_set("jobs.speedup"),
                capacity=_slowed(1 - modelled - served, value, -1),
                inverse=True,
            )
    # On the recording machine a job takes its recorded time, whatever the model says.
    rivals = [each for each in leaders if each.name != recording.name]
    for setup in rivals[:1] if modelled else ():
        value = setup.scenario.training.step_scale
        yield Assumption(
            f"the real over the modelled time of a training step on {setup.name}",
            *(f"{setup.name}:training.step_scale", "times", value),
            ends=(value * (1 - STEP_ERROR), value * (1 + STEP_ERROR)),
            doubted=not setup.scenario.is_set("training.step_scale"),
            capacity=_slowed(modelled, value, 1),
        )
    for setup in rivals[:1] if served else ():
        value = setup.scenario.inference.time_scale
        # Beside jobs, the services' share of a design's time is known only from a replay.
        yield Assumption(
            f"the real over the modelled time to serve a token on {setup.name}",
            *(f"{setup.name}:inference.time_scale", "times", value),
            ends=(value * (1 - SERVING_ERROR), value * (1 + SERVING_ERROR)),
            doubted=not setup.scenario.is_set("inference.time_scale"),
            capacity=_slowed(1.0, value, 1) if served > 1 - 1e-9 else None,
        )


def _networks(work: Work, leaders: Sequence[Setup]) -> Iterator[Assumption]:
    """A network that nobody has measured may turn out like the one that was."""
    recording = work.workload.recording
    if (measured := recording.scenario.efficiency.scale_out) is None:
        return
    for setup in (each for each in leaders if each.scenario.efficiency.scale_out is None):
        usual = usual_figures(setup.design.chip.family)["scale_out"]
        yield Assumption(
            f"the efficiency of {setup.name}'s network between domains",
            *(f"{setup.name}:efficiency.scale_out", "share", float(f"{usual:.3g}"), (measured,)),
            doubted=True,
        )


def _slowed(share: float, as_set: float, power: int) -> Callable[[float], float]:
    """Capacity, if the time of a `share` of the work goes with this `power` of a value."""
    return lambda value: 1 / (1 - share + share * (value / as_set) ** power)


def _jobs(scenario: Scenario, work: Work) -> Iterator[Assumption]:
    jobs = [job for job in work.sizes if job.chips > 1 and job.service is None]
    if follows_comm_share(scenario, work):
        ends = (scenario.compare.low_comm_share, scenario.compare.high_comm_share)
        words, key = "the share of time that jobs spend communicating", "jobs.comm_share"
        yield Assumption(words, key, "share", scenario.value(key), ends, not scenario.is_set(key))
    if any(job.comm_share is None and not (job.plan and job.plan.model) for job in jobs):
        profile = scenario.jobs.profile or "share"
        yield Assumption("the kind of work", "jobs.profile", "choice", profile, ("share", "llm"))
    if not all(is_modelled(scenario, job) for job in jobs):
        key = "switching.all_to_all_share"
        value = scenario.value(key)
        words = "the share of traffic that goes from every chip to every other"
        yield Assumption(words, key, "share", value, (0.0 if value else 0.5,))


def follows_comm_share(scenario: Scenario, work: Work) -> bool:
    """Whether `jobs.comm_share` times any job that has other chips to talk to."""
    return any(
        job.chips > 1 and job.comm_share is None and not is_modelled(scenario, job)
        for job in work.sizes
    )


def _faults(
    scenario: Scenario, work: Work, setups: Sequence[Setup], lossy: bool
) -> Iterator[Assumption]:
    def scaled(words: str, key: str, *times: float, doubted: bool = False) -> Assumption:
        value, unit = scenario.value(key), key.startswith("recovery.")
        ends = tuple(value * each for each in times)
        doubted = doubted and not scenario.is_set(key)
        return Assumption(words, key, "duration" if unit else "times", value, ends, doubted)

    faults = scenario.faults
    if work.workload.faults:
        ours = faults.file == "synthetic" and not scenario.is_set("synthetic.server_rate_per_day")
        words = "the rate at which servers fail"
        yield scaled(words, "faults.rate_scale", 1 / _FAULTS, _FAULTS, doubted=ours)
        yield scaled("the time to mend a server", "faults.repair_scale", 1 / 4, 4)
        yield scaled("the time to save a checkpoint", "recovery.checkpoint", 5)
        yield scaled("the time to restart a job", "recovery.restart", 5)
        if faults.file != "synthetic":
            words, other = "the size of the log's servers", 4 if faults.server_chips == 8 else 8
            yield Assumption(words, "faults.server_chips", "chips", faults.server_chips, (other,))
    if any(part.failures_per_day for setup in setups for part in setup.design.parts):
        cable, published = (
            PARTS["cable"]["failures_per_day"],
            faults.links and faults.file != "none",
        )
        words, most = "the rate at which links and switches fail", cable["high"] / cable["value"]
        yield scaled(words, "faults.link_rate_scale", most, doubted=published)
    if lossy and (chance := scenario.lasers.p):
        words = "a laser's chance of failing between restocks"
        in_switches = any(setup.design.count("laser_module") for setup in setups)
        doubted = in_switches and bool(work.workload.faults) and not scenario.is_set("lasers.p")
        yield Assumption(words, "lasers.p", "share", chance, (min(10 * chance, 1.0),), doubted)
