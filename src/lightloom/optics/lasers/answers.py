"""Whole answers about one pool: its spares with all that puts them in context."""

from dataclasses import replace

import numpy as np

from lightloom.errors import InputError
from lightloom.optics.lasers.pool import Loss, PoolModel, ceiling, losses
from lightloom.optics.lasers.results import EnclosureSpread, LaserSizing
from lightloom.optics.lasers.sizing import Goal, least_spares, rho_needed, spare_counts

_SPREADS = (1, 2, 4, 8)
# Spreads are compared unasked only up to this pool, past which they take seconds.
_MOST_COMPARED = 2_048
_RHOS_TRIED = 9


def for_spares(model: PoolModel, channels: int, spares: int, loss: Loss = "window") -> LaserSizing:
    """What `spares` cover."""
    lost = losses(model, channels, spares)
    size = model.module_size
    notes = []
    if channels % size:
        notes.append(
            f"--channels {channels} does not fill its last module; "
            f"the lasers left over ({-channels % size}) count as spares"
        )
    return LaserSizing(
        reachable=True,
        spares=spares,
        coverage=1 - lost.shortfall,
        shortfall=lost.shortfall,
        dark_share=lost.dark_share,
        ceiling=ceiling(model, channels, spares),
        rho_needed=None,
        spare_modules=spares // size if size > 1 else None,
        max_spares=None,
        spares_past_max=None,
        independent_spares=None,
        independent_coverage=1 - losses(model.independent(), channels, spares).shortfall,
        spread=[],
        channels=channels,
        target=None,
        loss=loss,
        model=model.figures(),
        warnings=notes,
    )


def for_goal(model: PoolModel, goal: Goal, max_spares: int | None = None) -> LaserSizing:
    """The least spares for `goal` or, if the cap is too low, the correlation that would do."""
    counts = spare_counts(model, goal.channels, max_spares)
    if not counts:
        raise InputError(
            f"--max-spares {max_spares}: whole modules of {model.module_size} for "
            f"{goal.channels:,} channels already hold {counts.start} spares; allow at least that"
        )
    spares = least_spares(model, goal, max_spares)
    answer = replace(
        for_spares(model, goal.channels, counts[-1] if spares is None else spares, goal.loss),
        target=goal.target,
        max_spares=counts[-1],
        independent_spares=least_spares(model.independent(), goal),
    )
    if spares is not None:
        return answer
    return replace(
        answer,
        reachable=False,
        spares=None,
        spare_modules=None,
        rho_needed=rho_needed(model, goal, counts[-1]),
        spares_past_max=None if max_spares is None else least_spares(model, goal),
    )


def with_spread(model: PoolModel, answer: LaserSizing) -> LaserSizing:
    """Add what the same modules would do over other numbers of enclosures."""
    channels, spares = answer.channels, answer.spares_shown
    modules = (channels + spares) // model.module_size
    if channels + spares > _MOST_COMPARED or not model.shared_rho:
        return answer
    rows = []
    for enclosures in sorted({model.enclosures, *(n for n in _SPREADS if n <= modules)}):
        spread = replace(model, enclosures=enclosures)
        least = None
        if answer.target is not None:
            most = min(answer.max_spares or 0, 2 * _MOST_COMPARED)
            least = least_spares(spread, Goal(channels, answer.target, answer.loss), most)
        coverage = 1 - losses(spread, channels, spares).shortfall
        rows.append(EnclosureSpread(enclosures, coverage, ceiling(spread, channels, spares), least))
    return replace(answer, spread=rows)


def worst_case(
    highest: PoolModel, least_rho: float, goal: Goal, max_spares: int | None
) -> PoolModel:
    """`highest`, with the shared correlation from `least_rho` up that needs the most spares.

    That is usually the highest. But near 1, failures gather in so few windows that a modest target
    can write them off, and then a middling correlation is worse.
    """
    top = highest.shared_rho
    if top <= least_rho:
        return highest
    steps = np.geomspace(top, max(least_rho, top / 100), _RHOS_TRIED).clip(least_rho, top)
    worst, spares = highest, least_spares(highest, goal, max_spares)
    for rho in [*steps[1:].tolist(), least_rho]:
        if spares is not None and not goal.met_by(model := highest.decorrelated(rho), spares):
            worst, spares = model, least_spares(model, goal, max_spares)
    return worst
