"""What each setting applies to, so that one which cannot change an answer is refused."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal, NamedTuple

from lightloom.errors import InputError
from lightloom.fabrics import FABRICS
from lightloom.machine.spec import Equipment
from lightloom.scenario.replay import Control
from lightloom.scenario.setups import Setup, recording_of
from lightloom.scenario.whole import Scenario, split_setting

Command = Literal[
    "compare", "size", "simulate", "sweep", "designs", "step plan", "inference plan", "calibrate"
]


@dataclass(frozen=True, slots=True)
class Use:
    """A command, and what it was given to work on."""

    command: Command
    controls: Collection[Control] = ()
    job_file: bool = False
    faults: str = "none"
    """`none`, `synthetic`, or else the name of a log."""
    by_share: bool = False
    """Whether any job is timed by the share of its time that it communicates."""
    by_model: bool = False


class _Scope(NamedTuple):
    keys: str
    """Patterns, with spaces between."""
    what: str
    holds: Callable[[Use, Setup], object]


def _in(*commands: Command) -> Callable[[Use, Setup], object]:
    return lambda use, _: use.command in commands


def _has(setup: Setup) -> Equipment:
    return FABRICS[setup.design.fabric].equipment


def _buys(price: str) -> Callable[[Use, Setup], object]:
    return lambda _, at: any(
        part.setting == price and part.kind != "standby_module" for part in at.design.parts
    )


def _lossy(use: Use, _: Setup) -> bool:
    return any(control != "ideal" for control in use.controls)


LIVE = "server.* devices.* prometheus.* cluster.fabric"
"""No replay reads these."""

_BY_SPEED = ("nic", "packet_switch")
_PRICES = "costs.*_usd lasers.spare_usd"
_NOT_REPLAYED = (
    "costs.* lasers.spare_usd lasers.more_spares compare.[!b]* run.[!c]* run.controls tables.* "
    "synthetic.* jobs.file jobs.recorded_on faults.file"
)
"""Prices, and what only chooses the replays or says where their traces come from."""
_BOUGHT = (
    f"{_PRICES} costs.*_w costs.*w_per_gbps lasers.spares hot_spares.share training.chip "
    "training.chips compare.designs run.chips jobs.span_pods network.port_bytes_per_s "
    "domains.*chips domains.scale_out_gbps domains.oversubscription domains.radix "
    "domains.optics domains.core "
    "cluster.racks cluster.pods cluster.*_shape cluster.*fibers* cluster.spare_servers "
    "cluster.spare_leads faults.[!f]*_per_day faults.fiber_* faults.links faults.link_rate_scale"
)
_PLANNED = (
    "training.chip training.chips training.models training.framework training.precision "
    "training.seq_len training.global_batch training.*tokens* compare.designs network.latency "
    "network.port_bytes_per_s domains.*chips domains.scale_* domains.oversubscription "
    "cluster.racks cluster.pods cluster.*_shape* cluster.*fibers* cluster.turn_ports "
    "cluster.*_hops jobs.span_pods efficiency.* domains.core"
)
_SERVED = (
    "inference.framework inference.precision training.chip training.chips training.models costs.* "
    "lasers.spare_usd lasers.spares hot_spares.share compare.designs run.chips jobs.span_pods "
    "network.latency network.port_bytes_per_s domains.* cluster.racks cluster.pods "
    "cluster.*_shape* cluster.*fibers* cluster.spare_* cluster.turn_ports cluster.*_hops "
    "efficiency.scale_*"
)
_CALIBRATED = (
    "training.chip training.chips compare.designs network.latency network.port_bytes_per_s "
    "domains.*chips domains.scale_* domains.oversubscription cluster.*_shape* cluster.turn_ports "
    "efficiency.* tables.columns tables.decimal"
)
_ONLY: dict[Command, str] = {
    "designs": _BOUGHT,
    "step plan": _PLANNED,
    "inference plan": _SERVED,
    "calibrate": _CALIBRATED,
}
"""Commands that read few settings."""
_ONLY_RUNNING = "watch.every watch.overrule watch.links"
_WATCHED = "watch.[!elo]* watch.light_* prometheus.* prediction.epsilon"
_RUNNING = f"{_WATCHED} {_ONLY_RUNNING} hot_spares.horizon tables.columns"
_BUILT = (
    "cluster.fabric cluster.racks cluster.pods cluster.*_shape cluster.switch* cluster.*fibers* "
    "cluster.spare_* cluster.max_hops"
)
_WITHOUT_DESIGNS = {
    "serve": f"{LIVE} {_RUNNING} cluster.* hot_spares.share hot_spares.refresh "
    "lasers.channels lasers.spares lasers.p lasers.rho lasers.window",
    "watch run": f"{_RUNNING} server.[!iwm]*",
    "watch replay": _WATCHED,
    "export slurm": _BUILT,
    "export gke": f"{_BUILT} cluster.slice_shapes",
    "slurm setup": f"{_BUILT} cluster.turn_ports cluster.stitch*",
}
"""All that the commands read which take no designs."""

_OF_COMMANDS = (
    _Scope("cluster.fabric", "`lightloom serve`; a replay takes --design or --fabric", _in()),
    _Scope("prometheus.*", "`lightloom watch`", _in()),
    _Scope(LIVE, "`lightloom serve`", _in()),
    _Scope(_ONLY_RUNNING, "`lightloom serve` and `watch run`", _in()),
    _Scope("watch.every", "`lightloom watch`", _in()),
    _Scope(
        "costs.*",
        "`compare`, `size`, `designs` and `inference plan`",
        _in("compare", "size", "designs", "inference plan"),
    ),
    _Scope(
        "inference.*",
        "`inference plan`, and to `compare` with [[services]]",
        lambda use, at: use.command == "inference plan" or at.scenario.is_set("inference.services"),
    ),
    _Scope(
        "lasers.spare_usd",
        "commands that price it",
        _in("compare", "size", "designs", "simulate", "inference plan"),
    ),
    _Scope(
        "lasers.spare_usd",
        "a co-packaged switch, and to `simulate`: an interposer's price covers its spare lasers",
        lambda use, at: use.command == "simulate" or at.design.count("laser_module"),
    ),
    _Scope("compare.[!d]*", "`compare`", _in("compare")),
    _Scope(
        "run.fabrics run.controls jobs.max_wait synthetic.load",
        "`simulate` and `sweep`",
        _in("simulate", "sweep"),
    ),
    _Scope(
        "run.seeds jobs.max_restarts",
        "`simulate`, `sweep` and `size`",
        _in("simulate", "sweep", "size"),
    ),
    _Scope(
        "run.chips",
        "designs that no budget or limit of power sizes",
        lambda _, at: not at.recipe.allowance,
    ),
    _Scope("lasers.more_spares", "`simulate`", _in("simulate")),
    _Scope(
        "lasers.[cprwlm]* rings.* watch.* faults.warning*",
        "`reactive` and `predictive` control",
        _lossy,
    ),
    _Scope(
        "prediction.* hot_spares.horizon hot_spares.refresh",
        "`predictive` control",
        lambda use, _: "predictive" in use.controls,
    ),
    _Scope(
        "synthetic.jobs synthetic.load synthetic.*duration*",
        "synthetic jobs, and not to --jobs or to services",
        lambda use, at: not use.job_file and not at.scenario.inference.is_all_the_work,
    ),
    _Scope("synthetic.server_*", "--faults synthetic", lambda use, _: use.faults == "synthetic"),
    _Scope(
        "synthetic.seed",
        "synthetic jobs and faults",
        lambda use, _: use.faults == "synthetic" or not use.job_file,
    ),
    _Scope(
        "faults.population faults.period faults.repair",
        "a fault log",
        lambda use, _: use.faults not in ("none", "synthetic"),
    ),
    _Scope(
        "faults.server_chips faults.rate_scale faults.repair_scale faults.interposer_survives",
        "servers' faults, and there are none: pass --faults",
        lambda use, _: use.faults != "none",
    ),
    _Scope(
        "jobs.comm_share network.message_bytes switching.all_to_all_*",
        "jobs with no model, and all these have one: for the others, set jobs.profile=share",
        lambda use, _: use.by_share,
    ),
    _Scope(
        "efficiency.*_ramp",
        "services and jobs with a model, and none has one: set jobs.profile=llm",
        lambda use, at: (
            use.by_model or use.command == "inference plan" or at.scenario.inference.services
        ),
    ),
    _Scope(
        "efficiency.compute",
        "training, and there are only services",
        lambda use, _: use.by_model or use.by_share,
    ),
    _Scope(
        "training.[!cm]*",
        "jobs with a model, and none has one: set jobs.profile=llm",
        lambda use, _: use.by_model,
    ),
)
_OF_DESIGNS = (
    _Scope(
        "domains.*chips domains.scale_up_gbps domains.rails",
        "switched domains, such as hgx8",
        lambda _, at: _has(at).uplinks,
    ),
    _Scope(
        "domains.scale_out_gbps domains.oversubscription domains.radix faults.packet_switch_* "
        "faults.nic_* domains.optics domains.core efficiency.scale_out*",
        "a fat tree: between domains, or between pods that jobs may span",
        lambda _, at: _has(at).uplinks or at.design.scale_out,
    ),
    _Scope(
        "faults.fiber_* faults.transceiver_* faults.link* faults.flap_*",
        "designs with real links",
        lambda _, at: _has(at).uplinks or _has(at).torus,
    ),
    _Scope(
        "cluster.racks cluster.pods cluster.rack_shape",
        "the racks of a torus, as --chips gives the size",
        lambda _, at: not (_has(at).uplinks and at.scenario.run.chips),
    ),
    _Scope(
        "cluster.switched_server_chips",
        "`switched`",
        lambda _, at: not (_has(at).torus or _has(at).uplinks),
    ),
    _Scope("jobs.span_pods", "designs with pods", lambda _, at: not _has(at).uplinks),
    _Scope("cluster.server_shape cluster.slice_shapes", "a torus", lambda _, at: _has(at).torus),
    _Scope(
        "cluster.switch_ports cluster.*_hops hot_spares.share hot_spares.re* costs.switch_port_w "
        "faults.switch_port_*",
        "designs with circuit switches: ocs and photonic",
        lambda _, at: _has(at).circuit_switches,
    ),
    _Scope(
        "switching.pod_delay switching.all_to_all_bytes faults.circuit_switch_*",
        "designs with circuit switches: ocs, photonic, and a fat tree with domains.core=circuit",
        lambda _, at: at.design.count("circuit_switch"),
    ),
    _Scope(
        "domains.core",
        "a fat tree of two tiers or more, and this one is a single switch",
        lambda _, at: not (tree := at.design.scale_out) or tree.links > tree.ends,
    ),
    _Scope("costs.core_port_w", "a circuit core", _buys("costs.core_port_usd")),
    _Scope("costs.transceiver_w*", "a fat tree's transceivers", _buys("costs.transceiver_usd")),
    _Scope("costs.linear_module_w*", "linear optics", _buys("costs.linear_module_usd")),
    _Scope(
        "costs.engine_w costs.laser_module_w faults.optical_engine_*",
        "a fat tree with domains.optics=copackaged",
        _buys("costs.engine_usd"),
    ),
    _Scope(
        "lasers.*",
        "designs with laser pools: photonic, and a fat tree with domains.optics=copackaged",
        lambda _, at: _has(at).interposers or at.design.count("laser_module"),
    ),
    _Scope(
        "cluster.*fibers* cluster.spare_* cluster.turn_ports cluster.stitch* rings.* "
        "cluster.repair_in_place switching.server_delay costs.interposer_w faults.interposer_* "
        "lasers.channels",
        "designs with interposers: photonic",
        lambda _, at: _has(at).interposers,
    ),
    _Scope(
        "costs.w_per_gbps",
        "NICs and packet switches",
        lambda _, at: any(part.watts and part.kind in _BY_SPEED for part in at.design.parts),
    ),
    _Scope(
        "network.port_bytes_per_s",
        "a torus, as a domain's switches cost the same at any speed",
        lambda use, at: use.command != "designs" or _has(at).torus,
    ),
    _Scope(
        "costs.packet_network_w",
        "`switched`, and layouts of domains",
        lambda _, at: not (_has(at).torus or at.design.product),
    ),
    _Scope(
        "network.port_bytes_per_s",
        "designs that have no domains.scale_up_gbps",
        lambda _, at: not (_has(at).uplinks and at.scenario.domains.scale_up_gbps),
    ),
)


def refuse_inert(
    keys: Iterable[str],
    option: str,
    cases: Sequence[tuple[Use, Sequence[Setup]]],
    scenario: Scenario,
) -> None:
    """Refuse any of `keys`, or of these designs' tables, that changes nothing in any case."""
    every = [(use, setup) for use, setups in cases for setup in setups]
    setups = list({setup.name: setup for _, setup in every}.values())
    for given in keys:
        names, key = split_setting(given)
        for name in names or [""]:
            if name and name == (scenario.jobs.recorded_on or "").lower():
                every.append((every[0][0], recording_of(scenario)))
            reached = [
                (setup, use)
                for use, setup in every
                if (setup.name == name if name else setup.recipe.takes(key))
            ]
            if all(_why_not(key, *each) for each in reached):
                reason = _why_not(key, *reached[0]) if reached else _unreached(key, name, setups)
                raise InputError(f"{option} {given} would change nothing here: it {reason}")
    # A file of version 1 must go on opening, whatever its tables hold.
    for declared in scenario.compare.designs if scenario.version > 1 else ():
        for setup in (at for at in setups if at.name == declared.name):
            for key in declared.settings:
                if reason := _why_not(key, setup, None):
                    raise InputError(f"design {declared.name} has no use for {key}: it {reason}")


def refuse_unread(keys: Iterable[str], command: str) -> None:
    """Refuse any of `keys` that a command without designs never reads."""
    for given in keys:
        names, key = split_setting(given)
        readers = [f"`{each}`" for each, read in _WITHOUT_DESIGNS.items() if matches(key, read)]
        if names or f"`{command}`" not in readers:
            whom = ", ".join(readers * (not names)) or "replays, such as `compare` and `simulate`"
            raise InputError(f"--set {given} is not read by `{command}`: it applies to {whom}")


def applies(key: str, setup: Setup) -> bool:
    """Whether any command could use a setting on this design."""
    return not _why_not(key, setup, None)


def is_read(key: str, use: Use, setups: Sequence[Setup]) -> bool:
    return any(at.recipe.takes(key) and not _why_not(key, at, use) for at in setups)


def replayed_settings(setup: Setup) -> dict[str, object]:
    """Those that were given, and that a replay of this design may read."""
    scenario = setup.scenario
    given = (f"{name}.{key}" for name, at in scenario.sections() for key in at.model_fields_set)
    return {
        key: scenario.value(key)
        for key in sorted(given)
        if not matches(key, _NOT_REPLAYED) and applies(key, setup)
        # A linear transceiver differs from a pluggable one only in its price and power.
        if key != "domains.optics" or scenario.domains.optics == "copackaged"
    }


@cache
def matches(key: str, patterns: str) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns.split())


def _why_not(key: str, setup: Setup, use: Use | None) -> str | None:
    """With no `use`, only whether any command could use `key` on this design."""
    if use and not matches(key, _ONLY.get(use.command, "*")):
        return f"is not read by `{use.command}`, which reads only the hardware's settings"
    for scope in (*(_OF_COMMANDS if use else ()), *_OF_DESIGNS):
        if matches(key, scope.keys) and not scope.holds(use or Use("compare"), setup):
            return f"applies to {scope.what}"
    if matches(key, _PRICES) and not _prices(key, setup):
        return f"prices a part that {setup.name} does not have, as `lightloom designs` shows"
    return None


def _prices(key: str, setup: Setup) -> bool:
    """At another size, or with other settings, there may be parts that this design lacks."""
    if key == "lasers.spare_usd":
        return _has(setup).interposers or bool(setup.design.count("laser_module"))
    with_ports = key == "costs.transceiver_usd" and _has(setup).circuit_switches
    return with_ports or any(part.setting == key for part in setup.design.parts)


def _unreached(key: str, name: str, setups: Sequence[Setup]) -> str:
    if name:
        return f"is for {name}, and the designs are {', '.join(at.name for at in setups)}"
    whom = "layouts" if setups[0].design.product else "designs that do not set their own"
    return f"applies to {whom}; to change one design, write {setups[0].name}:{key}"
