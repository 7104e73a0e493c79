"""What replays show, in words, for the terminal and the report alike. One seed ranks nothing."""

from collections.abc import Mapping, Sequence
from typing import get_args

from lightloom.scenario import Control
from lightloom.studies import paired
from lightloom.studies.verdict import Standing, gain_in, standing
from lightloom.twin.ledger import CAUSES, OPTICAL_ENTRIES
from lightloom.twin.results import Comparison, Run, Summary
from lightloom.twin.summary import summarize
from lightloom.units import MINUTE_S
from lightloom.words import listed

_TO_COMPARE = "`lightloom compare` says which design to buy."
_ALL_SERVED = 0.99
_LONGER = 1.1
# Half of the last digit that is shown.
_VISIBLE = 0.0005


def sentences(runs: Sequence[Run], subject: str | None, control: Control) -> list[str]:
    """How `subject` differs from each baseline and mostly why, and then what prediction does."""
    groups = _by_design(runs, control)
    under = "" if control == "ideal" else f" under {control} control"
    found = [
        _difference(f"Against {design}, {subject}{under}", groups[subject], theirs)
        for design, theirs in groups.items()
        if subject and design != subject
    ]
    reactive, predictive = _by_design(runs, "reactive"), _by_design(runs, "predictive")
    found += [
        _prediction(predictive[design], theirs)
        for design, theirs in reactive.items()
        if design in predictive and theirs[0].layers
    ]
    if len(groups) > 1:
        alone = len(runs) == len({(run.design, run.control) for run in runs})
        found.append(
            f"{'One seed ranks nothing' if alone else 'This is before cost'}. {_TO_COMPARE}"
        )
    return found


def sum_up(replayed: Comparison, subject: str | None, control: Control) -> tuple[str, list[str]]:
    """A report's heading, and what it says under that."""
    summaries = [each for each in replayed.summary if each.control == control]
    found = standings(replayed.runs, subject, control)
    points = [*replayed.verdict, _on_waits(summaries, subject, found), _on_demand(summaries)]
    return _headline(summaries, subject, found), [*filter(None, points)]


def standings(runs: Sequence[Run], subject: str | None, control: Control) -> dict[str, Standing]:
    """Where `subject` stands against each baseline. With one seed, nowhere."""
    groups = _by_design(runs, control)
    return {
        design: standing(groups[subject], theirs)
        for design, theirs in groups.items()
        if subject and design != subject and len(theirs) > 1
    }


def _by_design(runs: Sequence[Run], control: Control) -> dict[str, list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        if run.control == control:
            groups.setdefault(run.design, []).append(run)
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
        f"On {ours.design}, with the same spares, optics stall {mine:.2%} of chip time under "
        f"predictive control and {other:.2%} under reactive. Goodput, which also moves by chance "
        f"as the queue reorders, is {ours.goodput.mean:.1%} against {theirs.goodput.mean:.1%}."
    )


def _headline(
    summaries: Sequence[Summary], subject: str | None, found: Mapping[str, Standing]
) -> str:
    if found:
        return f"On this workload, and before cost, {subject} is {_phrase(found)}."
    if len(summaries) > 1:
        return f"Where the chip time went on {listed(each.design for each in summaries)}."
    (only,) = summaries
    return (
        f"On this workload, {only.design} puts {only.goodput.mean:.1%} of the chip time in demand "
        f"to use, and finishes {only.served.mean:.1%} of the work."
    )


def _on_demand(summaries: Sequence[Summary]) -> str:
    """Whether the cluster's size lets a gain in goodput show as more work."""
    served = [each.served.mean for each in summaries]
    if len(summaries) > 1 and min(served) >= _ALL_SERVED:
        return (
            "Every design finishes nearly all of this work, so higher goodput frees chip time for "
            "other jobs; it does not finish more of these."
        )
    if max(served) < _ALL_SERVED:
        who = "No design finishes" if len(summaries) > 1 else "It does not finish"
        return f"{who} all of this work: some jobs were too large, or were given up."
    return ""


def _on_waits(
    summaries: Sequence[Summary], subject: str | None, found: Mapping[str, Standing]
) -> str:
    """Waits are no part of a standing, so this says where they tell against the headline."""
    waits_s = {each.design: each.mean_wait_s.mean for each in summaries}
    quicker = [
        design
        for design, word in found.items()
        if subject and word != "behind" and waits_s[subject] > _LONGER * waits_s[design] + MINUTE_S
    ]
    return (
        f"Jobs waited longer on {subject} than on {listed(quicker)}, on average." if quicker else ""
    )


def _phrase(found: Mapping[str, Standing]) -> str:
    *others, last = (
        f"{word} {listed(names)}"
        for word in get_args(Standing)
        if (names := [name for name in found if found[name] == word])
    )
    return f"{', '.join(others)}, and {last}" if others else last
