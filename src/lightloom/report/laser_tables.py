"""The laser commands' answers, for a terminal."""

import math
from decimal import Decimal

from lightloom.optics.lasers.fit import Interval
from lightloom.optics.lasers.pool import Loss, PoolFigures, PoolModel
from lightloom.optics.lasers.results import LaserCosts, LaserFit, LaserSizing
from lightloom.report.console import print_table, say
from lightloom.units import format_duration

_OTHER_PLANS = 6


def percent(share: float) -> str:
    """Write a share with enough figures to show what it lacks, and never round it up to 100%."""
    if share > 1 - 1e-10:
        return "> 99.99999999%"
    return f"{share:.{max(2, -math.floor(math.log10(1 - share)))}%}"


def several(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rho_name(model: PoolFigures) -> str:
    """The option that sets the shared correlation."""
    return "rho" if model.rho_between is None else "rho-between"


def describe_pool(model: PoolFigures, channels: int) -> str:
    parts = [several(channels, "channel"), f"p {model.p:.4g}", f"rho {model.rho:.4g}"]
    if model.rho_between is not None:
        parts.append(f"rho-between {model.rho_between:.4g}")
    if model.module_size > 1:
        parts.append(f"modules of {model.module_size}")
    if model.enclosures > 1:
        parts.append(f"{model.enclosures} enclosures")
    return ", ".join(parts)


def describe_target(target: float, loss: Loss) -> str:
    counted = "of windows covered" if loss == "window" else "of channels lit"
    return f"{(100 * Decimal(str(target))).normalize():f}% {counted}"


def _spares(count: int | None, module_size: int = 1) -> str:
    if count is None:
        return "unreachable"
    whole = f" ({several(count // module_size, 'module')})" if module_size > 1 else ""
    return f"{count:,}{whole}"


def _rounded_down(rho: float) -> str:
    """Three figures that still meet the target when typed back in."""
    step = 10.0 ** (math.floor(math.log10(rho)) - 2) if rho else 1.0
    return f"{math.floor(rho / step * (1 + 1e-12)) * step:.3g}"


def _way_out(answer: LaserSizing) -> str:
    name, model = rho_name(answer.model), PoolModel.of(answer.model)
    if answer.rho_needed is None:
        way = f"Not even {name} 0 would reach it"
    else:
        way = f"It takes {name} {_rounded_down(answer.rho_needed)} or less"
    if answer.spares_past_max is not None:
        uncapped = several(answer.spares_past_max, "spare")
        way += f"; at {name} {model.shared_rho:.4g} it takes {uncapped}"
    return f"{way}."


def print_sizing(answer: LaserSizing) -> None:
    model, shown = answer.model, answer.spares_shown
    say(f"{describe_pool(model, answer.channels)}.")
    if answer.target is not None:
        target = describe_target(answer.target, answer.loss)
        if answer.reachable:
            say(f"Spares for {target}: {_spares(answer.spares, model.module_size)}.")
        else:
            say(f"{target} is unreachable with {several(shown, 'spare')}. {_way_out(answer)}")
        say(f"Independent failures would need: {_spares(answer.independent_spares)}.")
    say()
    print_table(
        [f"With {several(shown, 'spare')}", "kept", "lost"],
        [
            ("Whole windows (coverage)", percent(answer.coverage), f"{answer.shortfall:.4g}"),
            ("Channels only", percent(1 - answer.dark_share), f"{answer.dark_share:.4g}"),
            ("Coverage if failures were independent", percent(answer.independent_coverage), ""),
            ("Ceiling: a vast pool at this spare ratio", percent(answer.ceiling), ""),
        ],
    )
    if len(answer.spread) > 1:
        header = ["Enclosures", f"coverage with {shown:,}", "ceiling", "spares for the target"]
        rows = [
            (row.enclosures, percent(row.coverage), percent(row.ceiling), _spares(row.spares))
            for row in answer.spread
        ]
        columns = 3 if answer.target is None else 4
        say()
        print_table(header[:columns], [row[:columns] for row in rows])
        say("Enclosures are taken to share spares, and no cause of failure.")


def print_fit(fit: LaserFit) -> None:
    def moment(value: str | float) -> str:
        return value if isinstance(value, str) else format_duration(value)

    def estimate(name: str, value: float | None, interval: Interval) -> tuple[str, str, str]:
        shown = "cannot be told" if value is None else f"{value:.4g}"
        return name, shown, f"{interval[0]:.4g} to {interval[1]:.4g}"

    say(
        f"{several(fit.failures, f'{fit.unit} failure')} in {several(fit.pools, 'pool')} over "
        f"{several(fit.windows, 'window')} of {format_duration(fit.window_s)}, "
        f"from {moment(fit.start)} to {moment(fit.end)}."
    )
    say()
    rows = [estimate("p", fit.p, fit.p_interval), estimate("rho", fit.rho, fit.rho_interval)]
    if fit.rho_between_interval:
        rows.append(estimate("rho-between", fit.rho_between, fit.rho_between_interval))
    print_table(["", "estimate", "95% interval"], rows)
    say()
    if fit.rho is None:
        say(f"p is at most {fit.p_interval[1]:.3g}; rho cannot be told from this log.")
    for p_value, found, not_found in (
        (fit.independence_p_value, "Failures are correlated", "Independence is not ruled out"),
        (
            fit.module_effect_p_value,
            "Modules add a correlation of their own",
            "Modules show no correlation of their own",
        ),
    ):
        if p_value is not None:
            figure = "below 1e-300" if p_value < 1e-300 else f"{p_value:.2g}"
            say(f"{found if p_value < 0.05 else not_found} (p-value {figure}).")
    if fit.pessimistic_sizing:
        _print_fitted_spares(fit, fit.pessimistic_sizing)


def _print_fitted_spares(fit: LaserFit, worst: LaserSizing) -> None:
    cases = {"At the estimate": fit.sizing, "At the pessimistic end": worst}
    size = worst.model.module_size
    what = "modules" if fit.unit == "module" and size == 1 else "channels"
    rows = []
    for name, answer in cases.items():
        if answer:
            model = PoolModel.of(answer.model)
            rhos = f"{model.p:.4g}", f"{model.shared_rho:.4g}"
            rows.append((name, *rhos, _spares(answer.spares, size), percent(answer.coverage)))
    if fit.sizing:
        claimed = _spares(fit.sizing.independent_spares, size)
        rows.append(("If independent", f"{fit.p:.4g}", "0", claimed, ""))
    say()
    say(f"Spares for {worst.channels:,} {what}, {describe_target(worst.target or 0, worst.loss)}:")
    print_table(["", "p", rho_name(worst.model), "spares", "coverage"], rows)
    for name, answer in cases.items():
        if answer and not answer.reachable:
            say(f"{name}, {answer.spares_shown:,} spares fall short. {_way_out(answer)}")


def print_costs(costs: LaserCosts) -> None:
    name, target = rho_name(costs.model), describe_target(costs.target, costs.loss)
    say(f"{describe_pool(costs.model, costs.channels)}.")
    if not costs.plans:
        say(f"{target} is unreachable: allow more spares, or price a lower {name}.")
        return
    best = costs.plans[0]
    change = "as it is" if best.way == "spares alone" else f"lowered to {_rounded_down(best.rho)}"
    money = f"{{:,.{0 if best.cost >= 1_000 else 2}f}}".format
    spares = several(best.spares, "spare")
    say(f"Cheapest for {target}: {spares}, {name} {change}, for {money(best.cost)}.")
    if costs.spares_alone_cost is None:
        say("Spares alone do not reach it.")
    halved = sorted((plan for plan in costs.plans if plan.way == "halving"), key=lambda p: p.rho)
    others = halved[:: len(halved) // _OTHER_PLANS + 1]
    shown = [
        plan for plan in costs.plans if plan is best or plan.way != "halving" or plan in others
    ]
    say()
    print_table(
        ["Plan", name, "spares", "coverage", "for spares", "for decorrelation", "total", ""],
        [
            (
                plan.way,
                _rounded_down(plan.rho),
                f"{plan.spares:,}",
                percent(plan.coverage),
                *map(money, (plan.spares_cost, plan.decorrelation_cost, plan.cost)),
                "cheapest" if plan is best else "",
            )
            for plan in sorted(shown, key=lambda plan: -plan.rho)
        ],
    )
