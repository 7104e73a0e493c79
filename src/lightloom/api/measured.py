"""`--measured`: which designs of a replay get the figures that were fitted to its machine."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lightloom.api.calibrate import (
    TIERS,
    Calibration,
    calibration_of,
    is_tested_inside,
    tiers_of,
)
from lightloom.api.measurements import is_alike, listed, measurements_of
from lightloom.errors import InputError
from lightloom.scenario import Scenario
from lightloom.scenario.setups import Setup, known_designs, set_up, set_up_all
from lightloom.scenario.whole import split_setting


def with_measured(
    scenario: Scenario,
    names: Sequence[str],
    options: Mapping[str, Any],
    varied: Collection[str] = (),
) -> tuple[Scenario, list[str]]:
    """The scenario with the fit to any `measured` files, and what to tell the user of that.

    The figures become settings of the recording machine, and of those of the designs `names` that
    they carry over to. A design's own figure stands, unless that design is the one measured.
    """
    files, recorded_on = listed(options.get("measured")), scenario.jobs.recorded_on or ""
    if not files:
        return scenario, []
    is_design = recorded_on.lower() in known_designs(scenario)
    if not (is_design or recorded_on.lower().endswith(".toml")) or "jobs.recorded_on" in varied:
        raise InputError(
            "--measured describes the one machine that recorded the jobs: name its design with "
            "--recorded-on, such as hgx-h100"
        )
    recording = set_up(scenario, recorded_on, "--recorded-on")
    fit = calibration_of(measurements_of(files, recording), recording)
    others = [at for at in set_up_all(scenario, names) if at.name != recording.name]
    changes = {f"{recording.name}:{key}": value for key, value in fit.figures.items()}
    sentences = []
    for tier in tiers_of(fit.figures):
        heirs = [at for at in others if _inherits(at, recording, tier, fit, scenario)]
        changes |= {
            f"{heir.name}:{key}": value
            for heir in heirs
            for key, value in fit.figures.items()
            if tier in key and key not in heir.recipe.settings
        }
        rest = [at for at in others if at not in heirs and _has(at, tier)]
        sentences.append(_carried(tier, fit, heirs, rest))
    for given in (*(options.get("settings") or ()), *varied):
        names, key = split_setting(given.lower())
        reached = names or [at.name for at in (recording, *others)]
        if all(f"{each}:{key}" in changes for each in reached):
            raise InputError(f"{given} would change nothing here: --measured gives it")
    return scenario.changed(changes), fit.warnings + sentences


def _has(setup: Setup, tier: str) -> bool:
    return tier != "scale_out" or bool(setup.design.scale_out)


def _inherits(
    setup: Setup, recording: Setup, tier: str, fit: Calibration, scenario: Scenario
) -> bool:
    if f"efficiency.{tier}" in setup.recipe.settings:
        return False
    bases = {each.name: each.base.lower() for each in scenario.compare.designs}
    based = bases.get(setup.name) in (recording.name, (scenario.jobs.recorded_on or "").lower())
    if tier != "scale_up":
        return based or tier == "compute"
    here, there = setup.design, recording.design
    same_links = here.fabric == there.fabric and is_alike(here.chip, there.chip)
    return same_links and (based or is_tested_inside(fit.collectives))


def _carried(tier: str, fit: Calibration, heirs: Sequence[Setup], rest: Sequence[Setup]) -> str:
    first = next(each for each in fit.settings if tier in each.setting)
    sentence = (
        f"by your measurements of {fit.design}, {first.setting} (the {TIERS[tier]}) is "
        f"{first.after:.3g}, in place of {first.before:.3g}"
    )
    if heirs:
        sentence += f". That carries over to {', '.join(at.name for at in heirs)}"
    if rest:
        sentence += (
            f". It does not carry over to {', '.join(at.name for at in rest)}, where the usual "
            "figure or the design's own stands; to try yours there, add "
            f"--set {rest[0].name}:{first.setting}={first.after:g}"
        )
    return sentence
