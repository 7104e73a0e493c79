"""What replays show, in words, for the terminal and the report alike. One seed ranks nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from lightloom.machine.spec import FabricName
from lightloom.scenario import Control
from lightloom.studies import paired
from lightloom.studies.advice import listed
from lightloom.studies.results import Findings, Measure
from lightloom.studies.variants import Variants
from lightloom.studies.verdict import Standing, gain_in, side, standing
from lightloom.twin.ledger import CAUSES, OPTICAL_ENTRIES
from lightloom.twin.results import Run, Summary
from lightloom.twin.summary import summarize
from lightloom.units import MINUTE_S

_TO_COMPARE = "`lightloom compare` says which design to buy."
_ALL_SERVED = 0.99
_LONGER = 1.1
_NOTICEABLE = 0.002
# Half of the last digit that is shown.
_VISIBLE = 0.0005


@dataclass(frozen=True, slots=True)
class SummingUp:
    """All that a report says of its figures."""

    headline: str
    points: list[str]
    subject: FabricName | None
    moves: dict[str, str]
    """For each case in which a standing differs from the one as set, how."""
    cautions: dict[str, str]
    """For each measure, any reason to doubt its gain."""


def sentences(runs: Sequence[Run], subject: FabricName | None, control: Control) -> list[str]:
    """How `subject` differs from each baseline and mostly why, and then what prediction does."""
    groups = _by_fabric(runs, control)
    under = "" if control == "ideal" else f" under {control} control"
    found = [
        _difference(f"Against {fabric}, {subject}{under}", groups[subject], theirs)
        for fabric, theirs in groups.items()
        if subject and fabric != subject
    ]
    reactive, predictive = _by_fabric(runs, "reactive"), _by_fabric(runs, "predictive")
    found += [
        _prediction(predictive[fabric], theirs)
        for fabric, theirs in reactive.items()
        if fabric in predictive and theirs[0].layers
    ]
    if len(groups) > 1:
        alone = len(runs) == len({(run.fabric, run.control) for run in runs})
        found.append(
            f"{'One seed ranks nothing' if alone else 'This is before cost'}. {_TO_COMPARE}"
        )
    return found


def sum_up(findings: Findings, cases: Mapping[str, Sequence[Run]], variants: Variants) -> SummingUp:
    subject, control, seeds = variants.subject, variants.control, variants.scenario.run.seeds
    summaries = [each for each in findings.summary if each.control == control]
    as_set = standings(findings.runs, subject, control)
    moves = {}
    for name, runs in cases.items():
        found = standings(runs, subject, control)
        if changed := {fabric: now for fabric, now in found.items() if now != as_set[fabric]}:
            moves[name] = _phrase(changed)
    points = [
        *findings.verdict,
        _on_waits(summaries, subject, as_set),
        _on_demand(summaries),
        _on_assumptions(moves, len(cases) - 1) if as_set else "",
    ]
    cautions = {measure.name: on_chance(measure, seeds) for measure in findings.measures}
    return SummingUp(
        _headline(summaries, subject, as_set), [*filter(None, points)], subject, moves, cautions
    )


def standings(
    runs: Sequence[Run], subject: FabricName | None, control: Control
) -> dict[FabricName, Standing]:
    """Where `subject` stands against each baseline. With one seed, nowhere."""
    groups = _by_fabric(runs, control)
    return {
        fabric: standing(groups[subject], theirs)
        for fabric, theirs in groups.items()
        if subject and fabric != subject and len(theirs) > 1
    }


def on_chance(measure: Measure, seeds: int) -> str:
    """A caution, where a measure's change in goodput may not be its own doing."""
    gain = measure.after.goodput - measure.before.goodput
    direct = measure.before.loss - measure.after.loss
    deviation = measure.gain_deviation
    if deviation is not None and not side(paired.from_moments(gain, deviation, seeds)):
        return "The change in goodput is too close to call."
    if abs(gain - direct) > max(abs(direct), _NOTICEABLE):
        return (
            f"Those losses account for {100 * direct:+z.1f} points; the rest comes through the "
            "queue, and may be chance."
        )
    return ""


def _by_fabric(runs: Sequence[Run], control: Control) -> dict[FabricName, list[Run]]:
    groups: dict[FabricName, list[Run]] = {}
    for run in runs:
        if run.control == control:
            groups.setdefault(run.fabric, []).append(run)
    return groups


def _difference(opening: str, ours: Sequence[Run], theirs: Sequence[Run]) -> str:
    (mine,), (other,) = summarize(ours), summarize(theirs)
    goodput, served = gain_in("goodput", ours, theirs), gain_in("served", ours, theirs)
    if len(ours) == 1:
        sentence = (
            f"{opening} had {mine.goodput.mean:.1%} goodput to {other.goodput.mean:.1%}, and "
            f"served {mine.served.mean:.1%} of the work to {other.served.mean:.1%}"
        )
    else:
        words = standing(ours, theirs).removesuffix(" of").removesuffix(" against")
        sentence = (
            f"{opening} is {words}: with 95% confidence, it differs by {_points(goodput)} points "
            f"of goodput, and by {_points(served)} of the work served"
        )
    if abs(goodput.mean) < _VISIBLE:
        return f"{sentence}."
    cause = max(mine.losses, key=lambda at: goodput.mean * (other.losses[at] - mine.losses[at]))
    return (
        f"{sentence}; the largest part of the gap is {CAUSES[cause]} "
        f"({mine.losses[cause]:.1%} of chip time, against {other.losses[cause]:.1%})."
    )


def _points(gain: paired.Estimate) -> str:
    return " to ".join(dict.fromkeys(f"{100 * end:+z.1f}" for end in (gain.low, gain.high)))


def _prediction(predictive: Sequence[Run], reactive: Sequence[Run]) -> str:
    (ours,), (theirs,) = summarize(predictive), summarize(reactive)
    mine, other = (sum(each.losses[entry] for entry in OPTICAL_ENTRIES) for each in (ours, theirs))
    return (
        f"On {ours.fabric}, with the same spares, optics stall {mine:.2%} of chip time under "
        f"predictive control and {other:.2%} under reactive. Goodput, which also moves by chance "
        f"as the queue reorders, is {ours.goodput.mean:.1%} against {theirs.goodput.mean:.1%}."
    )


def _headline(
    summaries: Sequence[Summary], subject: FabricName | None, found: Mapping[FabricName, Standing]
) -> str:
    if found:
        return f"On this workload, and before cost, {subject} is {_phrase(found)}."
    if len(summaries) > 1:
        return f"Where the chip time went on {listed(each.fabric for each in summaries)}."
    (only,) = summaries
    return (
        f"On this workload, {only.fabric} puts {only.goodput.mean:.1%} of the chip time in demand "
        f"to use, and finishes {only.served.mean:.1%} of the work."
    )


def _on_demand(summaries: Sequence[Summary]) -> str:
    """Whether the cluster's size lets a gain in goodput show as more work."""
    served = [each.served.mean for each in summaries]
    if len(summaries) > 1 and min(served) >= _ALL_SERVED:
        return (
            "Every fabric finishes nearly all of this work, so higher goodput frees chip time for "
            "other jobs; it does not finish more of these."
        )
    if max(served) < _ALL_SERVED:
        who = "No fabric finishes" if len(summaries) > 1 else "It does not finish"
        return f"{who} all of this work: some jobs were too large, or were given up."
    return ""


def _on_waits(
    summaries: Sequence[Summary], subject: FabricName | None, found: Mapping[FabricName, Standing]
) -> str:
    """Waits are no part of a standing, so this says where they tell against the headline."""
    waits_s = {each.fabric: each.mean_wait_s.mean for each in summaries}
    quicker = [
        fabric
        for fabric, word in found.items()
        if subject and word != "behind" and waits_s[subject] > _LONGER * waits_s[fabric] + MINUTE_S
    ]
    return (
        f"Jobs waited longer on {subject} than on {listed(quicker)}, on average." if quicker else ""
    )


def _on_assumptions(moves: Mapping[str, str], cases: int) -> str:
    tried = f"{cases} changes of assumption"
    if not moves:
        return f"The verdict holds under all {tried} that were tried." if cases else ""
    which = "; ".join(f"{name}: {move}" for name, move in moves.items())
    return f"The verdict moves under {len(moves)} of {tried} ({which})."


def _phrase(found: Mapping[FabricName, Standing]) -> str:
    *others, last = (
        f"{word} {listed(names)}"
        for word in get_args(Standing)
        if (names := [name for name in found if found[name] == word])
    )
    return f"{', '.join(others)}, and {last}" if others else last
