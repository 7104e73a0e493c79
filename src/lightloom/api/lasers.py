"""Size, fit and cost pools of lasers."""

from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path

from lightloom import checks
from lightloom.api.laser_logs import fit_log
from lightloom.api.outputs import check_outputs
from lightloom.errors import InputError
from lightloom.formats.failure_log import FLEET_COLUMNS, LOG_COLUMNS, FleetTable, Unit, read_fleet
from lightloom.formats.table import ReadOptions, Source, check_columns
from lightloom.limits import POOL_UNITS
from lightloom.optics.lasers import answers
from lightloom.optics.lasers.cost import Prices, cost_plans
from lightloom.optics.lasers.history import FITTED_UNITS, POOLS, Fleet
from lightloom.optics.lasers.pool import MODULE_LASERS, Loss, PoolModel
from lightloom.optics.lasers.results import LaserCosts, LaserFit, LaserSizing
from lightloom.optics.lasers.sizing import Goal, check_loss
from lightloom.units import parse_duration

_MOST_PRICE = 1e15


def size_lasers(
    *,
    channels: int,
    p: float,
    rho: float,
    target: float | None = None,
    spares: int | None = None,
    max_spares: int | None = None,
    module_size: int | None = None,
    rho_between: float | None = None,
    enclosures: int = 1,
    loss: Loss = "window",
    chart: str | PathLike[str] | None = None,
    force: bool = False,
) -> LaserSizing:
    """Find the least spares that meet `target`, or what `spares` cover. Give one of the two.

    Each laser fails in a restock window with chance `p`, and `rho` is the correlation of two. With
    `module_size`, `rho` is for two lasers of one module, `rho_between` is for two modules of one
    enclosure, and the pool is whole modules. `loss` says what the target counts: windows in which
    every channel is lit, or lit channels. `chart` draws coverage against spares, over an old
    file only with `force`.
    """
    check_outputs((), force, chart=chart)
    model = _model(p, rho, module_size, rho_between, enclosures)
    channels = _channels(channels, model)
    if (target is None) == (spares is None):
        raise InputError(
            "give either --target, to find the spares, or --spares, to see their cover"
        )
    if target is not None:
        goal = Goal(channels, checks.target_share(target), loss)
        answer = answers.for_goal(model, goal, _max_spares(max_spares))
    else:
        check_loss(loss)
        spares = checks.whole(spares, "--spares", 0, POOL_UNITS)
        model.limit.check(channels + spares, "--spares")
        if (most := _max_spares(max_spares)) is not None and spares > most:
            raise InputError(
                f"--spares {spares} is above --max-spares {most}: mend one or the other"
            )
        if over := (channels + spares) % model.module_size:
            nearest = (spares - over, spares - over + model.module_size)
            raise InputError(
                f"--spares {spares} with {channels:,} channels is not whole modules of "
                f"{model.module_size}: give " + " or ".join(str(n) for n in nearest if n >= 0)
            )
        answer = answers.for_spares(model, channels, spares, loss)
    if module_size or model.enclosures > 1:
        answer = answers.with_spread(model, answer)
    if chart is not None:
        from lightloom.report import charts, laser_charts

        charts.save_chart(laser_charts.coverage_chart(answer), Path(chart), force)
    return answer


def fit_lasers(
    log: Source,
    *,
    window: str | float,
    pools: int | None = None,
    pool_size: int | None = None,
    fleet: Source | None = None,
    unit: Unit = "laser",
    module_size: int | None = None,
    start: str | float | date | None = None,
    end: str | float | date | None = None,
    channels: int | None = None,
    target: float | None = None,
    max_spares: int | None = None,
    loss: Loss = "window",
    chart: str | PathLike[str] | None = None,
    force: bool = False,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> LaserFit:
    """Estimate p and rho from a failure log, and with `channels` and `target` go on to spares.

    `log` has `time`, `pool`, and optionally `unit` and `module`. Say what was watched with `pools`
    and `pool_size`, or with a `fleet` table of `pool`, `size`, and optionally `start` and `end`.
    `window` is the time between restocks. Sizes count the `unit` that the log records. For lasers,
    `module_size` asks for the two-level fit; for modules, it turns `channels` into modules.
    `chart` draws observed against fitted counts, over an old file only with `force`.
    """
    check_outputs((log, fleet), force, chart=chart)
    window_s = parse_duration(window, "--window")
    if window_s < 1:
        raise InputError(
            f"--window {window!r} is too short: give the time between restocks, as 30d"
        )
    if unit not in ("laser", "module"):
        checks.refuse("--unit", unit, "use laser or module")
    if module_size is not None:
        module_size = checks.whole(module_size, "--module-size", 1, MODULE_LASERS)
    lasers_a_module = module_size if unit == "laser" else None
    check_loss(loss)
    goal = None
    if channels is not None and target is not None:
        channels = _channels(channels, _model(0, 0, module_size, None, 1))
        goal = Goal(channels, checks.target_share(target), loss)
    elif (channels, target, max_spares) != (None, None, None):
        raise InputError("to go on to spares, give both --channels and --target")
    max_spares = _max_spares(max_spares)
    options = ReadOptions(columns or {}, date_format, decimal)
    check_columns(options, LOG_COLUMNS, () if fleet is None else FLEET_COLUMNS)
    watched = _watched(pools, pool_size, fleet, options, lasers_a_module)
    fit = fit_log(log, watched, options, unit, module_size, window_s, start, end, goal, max_spares)
    if chart is not None:
        from lightloom.report import charts, laser_charts

        charts.save_chart(laser_charts.fit_chart(fit), Path(chart), force)
    return fit


def cost_lasers(
    *,
    channels: int,
    p: float,
    rho: float,
    target: float,
    spare_price: float,
    halving_price: float | None = None,
    rho_floor: float = 0.0,
    quotes: Mapping[float, float] | None = None,
    max_spares: int | None = None,
    module_size: int | None = None,
    rho_between: float | None = None,
    enclosures: int = 1,
    loss: Loss = "window",
    chart: str | PathLike[str] | None = None,
    force: bool = False,
) -> LaserCosts:
    """Find the cheapest mix of spares and decorrelation that meets `target`, for one pool.

    `spare_price` is for one laser. Decorrelation lowers `rho`, or `rho_between` if that is given.
    Price it with `halving_price`, paid for each halving down to `rho_floor`, or with `quotes`, the
    whole price of reaching each correlation, or with both. `chart` draws cost against the
    correlation. The rest is as for `size_lasers`.
    """
    check_outputs((), force, chart=chart)
    model = _model(p, rho, module_size, rho_between, enclosures)
    goal = Goal(_channels(channels, model), checks.target_share(target), loss)
    if halving_price is None and not quotes:
        raise InputError("price decorrelation: give --halving-price, or --quote RHO=PRICE, or both")

    def lower_rho(value: float, option: str) -> float:
        return checks.number(value, option, 0, model.shared_rho)

    prices = Prices(
        spare=_price(spare_price, "--spare-price"),
        halving=None if halving_price is None else _price(halving_price, "--halving-price"),
        rho_floor=lower_rho(rho_floor, "--rho-floor"),
        quotes={
            lower_rho(quoted, "--quote's rho"): _price(price, "--quote's price")
            for quoted, price in (quotes or {}).items()
        },
    )
    found = cost_plans(model, goal, prices, _max_spares(max_spares))
    best = found[0] if found else None
    warnings = []
    if best and best.way == "halving" and not rho_floor and best.rho < model.shared_rho / 16:
        warnings.append(
            f"the cheapest plan cuts the correlation {model.shared_rho / best.rho:,.0f} times; "
            "if that cannot be built, give --rho-floor"
        )
    if chart is not None and best is None:
        warnings.append(f"no plan reaches the target, so {chart} is not written")
    costs = LaserCosts(
        reachable=best is not None,
        spares=best.spares if best else None,
        rho=best.rho if best else None,
        cost=best.cost if best else None,
        spares_alone_cost=next((plan.cost for plan in found if plan.way == "spares alone"), None),
        plans=found,
        channels=goal.channels,
        target=goal.target,
        loss=loss,
        model=model.figures(),
        warnings=warnings,
    )
    if chart is not None and best is not None:
        from lightloom.report import charts, laser_charts

        charts.save_chart(laser_charts.cost_chart(costs), Path(chart), force)
    return costs


def _watched(
    pools: int | None,
    pool_size: int | None,
    fleet: Source | None,
    options: ReadOptions,
    lasers_a_module: int | None,
) -> Fleet | FleetTable:
    if (pools is None, pool_size is None) != (fleet is not None,) * 2:
        raise InputError("say what was watched: give either --pools and --pool-size, or --fleet")
    if fleet is not None:
        return read_fleet(fleet, options, lasers_a_module)
    size = checks.whole(pool_size, "--pool-size", 1, FITTED_UNITS)
    if size % (lasers_a_module or 1):
        raise InputError(
            f"--pool-size {size} is not whole modules of {lasers_a_module}: mend one or the other"
        )
    return Fleet.uniform(checks.whole(pools, "--pools", 1, POOLS), size)


def _model(
    p: float, rho: float, module_size: int | None, rho_between: float | None, enclosures: int
) -> PoolModel:
    if rho_between is not None and module_size is None:
        raise InputError("--rho-between is the correlation between modules: give --module-size too")
    return PoolModel(
        checks.number(p, "--p", 0, 1),
        checks.number(rho, "--rho", 0, 1),
        1 if module_size is None else checks.whole(module_size, "--module-size", 1),
        None if rho_between is None else checks.number(rho_between, "--rho-between", 0, 1),
        checks.whole(enclosures, "--enclosures", 1),
    )


def _channels(channels: int, model: PoolModel) -> int:
    channels = checks.whole(channels, "--channels", 1)
    model.limit.check(channels + -channels % model.module_size, "--channels")
    return channels


def _max_spares(max_spares: int | None) -> int | None:
    return None if max_spares is None else checks.whole(max_spares, "--max-spares", 0)


def _price(value: float, option: str) -> float:
    return checks.number(value, option, 0, _MOST_PRICE)
