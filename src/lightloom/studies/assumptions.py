"""The inputs that an answer may rest on, each with the setting that changes it, and its range."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lightloom.machine.catalogue import Sourced
from lightloom.machine.chips import Chip
from lightloom.machine.spec import DomainSpec
from lightloom.scenario import Scenario
from lightloom.scenario.costs import PARTS
from lightloom.scenario.scope import applies
from lightloom.scenario.setups import Setup
from lightloom.scenario.whole import split_setting
from lightloom.studies.capacity import Work, chip_s
from lightloom.timing.gains import usual_figures
from lightloom.twin.steps import is_modelled
from lightloom.twin.timing import speedup_of
from lightloom.units import YEAR_S
from lightloom.words import listed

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
        names, key = split_setting(self.setting)
        return (setup.name in names if names else setup.recipe.takes(key)) and applies(key, setup)

    def on(self, setup: Setup, value: float | str) -> Setup:
        key = split_setting(self.setting)[1]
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
        *_networks(work, setups, leaders),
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


def _for(setups: Sequence[Setup], key: str) -> str:
    """A guess is right or wrong for all the designs that share it, so one setting names them."""
    return ",".join(each.name for each in setups) + f":{key}"


def _named(setups: Sequence[Setup]) -> str:
    return listed(each.name for each in setups)


def _prices(scenario: Scenario, setups: Sequence[Setup]) -> Iterator[Assumption]:
    """Designs that buy the same part at the same price move together."""
    buyers: defaultdict[tuple[str, Sourced, bool, object], dict[str, Setup]] = defaultdict(dict)
    for setup in setups:
        product = setup.recipe.product
        for part in (each for each in setup.design.parts if each.setting and each.usd):
            own = setup.scenario.value(part.setting)
            price = part.price or Sourced(own, own / 2, own * 2, part.source)
            doubted = bool(part.price and (price.placeholder or part.kind == "chip"))
            chip = (setup.design.chip, product and product.name) if part.kind == "chip" else None
            buyers[part.setting, price, doubted, chip][setup.name] = setup
    uses = Counter(key for key, *_ in buyers)
    for (key, price, doubted, _), by_name in buyers.items():
        alike, words, setting = list(by_name.values()), price_of(key), key
        if uses[key] > 1 or not all(each.recipe.takes(key) for each in alike):
            words, setting = f"{words} in {_named(alike)}", _for(alike, key)
        ends, doubted = (price.low, price.high), doubted and price.low < price.high
        yield Assumption(words, setting, "usd", price.value, ends, doubted, _unchanged)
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


def _timing(setup: Setup) -> object:
    """Designs alike in this share a model's error, whatever their size, optics or spares."""
    built, settings = setup.design.scale_up, setup.scenario
    domain_chips = built.domain_chips if isinstance(built, DomainSpec) else 0
    links = built.fabric, domain_chips, built.rates.chip_bytes_per_s
    scales = settings.training.step_scale, settings.inference.time_scale
    return setup.design.chip, links, settings.efficiency, scales


def _timed_like(one: Setup, setups: Sequence[Setup]) -> list[Setup]:
    return [each for each in setups if _timing(each) == _timing(one)]


def _speeds(work: Work, setups: Sequence[Setup], leaders: Sequence[Setup]) -> Iterator[Assumption]:
    """The step model's error: in each chip's speed-up, and in the steps of one of the leaders."""
    recording, jobs = work.workload.recording, work.sizes
    modelled = chip_s([job for job in jobs if is_modelled(setups[0].scenario, job)]) / chip_s(jobs)
    served = chip_s([job for job in jobs if job.service is not None]) / chip_s(jobs)
    with_chip: defaultdict[tuple[Chip, float, bool], list[Setup]] = defaultdict(list)
    for setup in setups if modelled + served < 1 - 1e-9 else ():
        is_ours = not setup.scenario.is_set("jobs.speedup")
        with_chip[setup.design.chip, speedup_of(setup, recording), is_ours].append(setup)
    for (chip, value, is_ours), alike in with_chip.items():
        if chip != (then := recording.design.chip) and len(alike) < len(setups):
            # A job that is no typical one may be bound by arithmetic alone, or by memory alone.
            ends = (
                *(chip.bf16_tflops / then.bf16_tflops, chip.memory_gb_per_s / then.memory_gb_per_s),
                *(value / (1 + STEP_ERROR), value * (1 + STEP_ERROR)),
            )
            yield Assumption(
                f"the speed-up of the chip in {_named(alike)}",
                *(_for(alike, "jobs.speedup"), "times", value, (min(ends), max(ends))),
                doubted=is_ours,
                capacity=_slowed(1 - modelled - served, value, -1),
                inverse=True,
            )
    # On the recording machine a job takes its recorded time, whatever the model says.
    rival = next((each for each in leaders if _timing(each) != _timing(recording)), None)
    if rival is None or len(alike := _timed_like(rival, setups)) == len(setups):
        return
    if modelled:
        value = rival.scenario.training.step_scale
        yield Assumption(
            f"the real over the modelled time of a training step on {_named(alike)}",
            *(_for(alike, "training.step_scale"), "times", value),
            ends=(value * (1 - STEP_ERROR), value * (1 + STEP_ERROR)),
            doubted=not rival.scenario.is_set("training.step_scale"),
            capacity=_slowed(modelled, value, 1),
        )
    if served:
        value = rival.scenario.inference.time_scale
        # Beside jobs, the services' share of a design's time is known only from a replay.
        yield Assumption(
            f"the real over the modelled time to serve a token on {_named(alike)}",
            *(_for(alike, "inference.time_scale"), "times", value),
            ends=(value * (1 - SERVING_ERROR), value * (1 + SERVING_ERROR)),
            doubted=not rival.scenario.is_set("inference.time_scale"),
            capacity=_slowed(1.0, value, 1) if served > 1 - 1e-9 else None,
        )


def _networks(
    work: Work, setups: Sequence[Setup], leaders: Sequence[Setup]
) -> Iterator[Assumption]:
    """A network that nobody has measured may turn out like the one that was."""
    recording = work.workload.recording
    if (measured := recording.scenario.efficiency.scale_out) is None:
        return
    unmeasured = {_timing(at): at for at in leaders if at.scenario.efficiency.scale_out is None}
    for setup in unmeasured.values():
        usual = usual_figures(setup.design.chip.family)["scale_out"]
        alike = _timed_like(setup, setups)
        yield Assumption(
            f"the efficiency of the network between domains in {_named(alike)}",
            *(_for(alike, "efficiency.scale_out"), "share", float(f"{usual:.3g}"), (measured,)),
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
