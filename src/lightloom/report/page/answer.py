"""The first screen of the report of `compare`: what is cheapest, and how firm that is."""

from collections.abc import Iterator, Sequence

from lightloom.report.comparison import describe
from lightloom.report.page.evidence import coded, terms_in
from lightloom.report.page.parts import (
    FINE_USD,
    SHARE,
    USD,
    Cell,
    Chapter,
    PageTable,
    Row,
    Text,
    Verbatim,
    figure,
)
from lightloom.report.purchase import on_worth
from lightloom.studies import advice
from lightloom.studies.advice import listed
from lightloom.studies.comparing import Study
from lightloom.studies.paired import Estimate
from lightloom.studies.results import Purchase
from lightloom.studies.sensitivity import Sensitivity
from lightloom.studies.worth import INTERPOSER, unlisted_of
from lightloom.twin.results import unit_of

_MOST_CONDITIONS = 3


def answer(purchase: Purchase, done: Study, tried: Sequence[Sensitivity]) -> Chapter:
    heading, reason = _verdict(purchase, done)
    blocks: list[Text | PageTable] = [Text(reason)]
    if purchase.seeds > 1 and done.what_if.order:
        blocks.append(
            Text(_chance(purchase, done), "How firm.", list(_doubts(purchase, done, tried)))
        )
        blocks += _unlisted_part(purchase, done)
        blocks.append(Text(_order(done), "What it is."))
    work = done.ranker.bench.work
    source = f"Simulated on {describe(purchase.input)}."
    if work.left_out:
        source += f" Of those, {len(work.workload.jobs):,} were small enough to count."
    source += f" The largest has {max(job.chips for job in work.sizes):,} chips."
    return Chapter(
        "verdict", heading, [*blocks, *terms_in(blocks), Text(Verbatim(source), small=True)]
    )


def _verdict(purchase: Purchase, done: Study) -> tuple[str, str]:
    ruling, results = done.standings.ruling, {each.name: each for each in purchase.designs}
    if purchase.seeds == 1:
        return "One run cannot rank designs", purchase.verdict
    if ruling.leader is None:
        return "None of these designs can be recommended", purchase.verdict

    def introduced(name: str) -> str:
        return f"{coded(name)} ({done.measured[name].setup.design.summary})"

    leader, rivals = results[ruling.leader], [results[name] for name in done.what_if.order[1:]]
    cost = (
        f"A useful chip-hour of {unit_of(purchase.recorded_on, purchase.recorded_chip)} costs "
        f"{FINE_USD(leader.usd_per_chip_hour.mean)} on {introduced(leader.name)}"
    )
    if ruling.close and not rivals:
        others = listed(map(coded, ruling.close))
        return "There is no sure winner", f"{cost}. It leads only because {others} has no price."
    if ruling.close:
        others = listed(
            f"{FINE_USD(results[name].usd_per_chip_hour.mean)} on {introduced(name)}"
            for name in ruling.close
        )
        return (
            f"Too close to call between {listed(map(coded, ruling.contenders))}",
            f"{cost}, against {others}. The difference could be chance.",
        )
    heading = advice.opening(leader, rivals, purchase.conditions, coded(leader.name))
    if not rivals:
        return heading, f"{cost}. No other design here can win."
    more = advice.more(rivals[0].cost_over_leader)
    return (
        heading,
        f"{cost}. On the next cheapest, {introduced(rivals[0].name)}, it costs {more} more.",
    )


def _order(done: Study) -> str:
    """The size, price and network of each contender, and which chip the designs have."""
    sentences, designs = [], {name: each.setup.design for name, each in done.measured.items()}
    for design in map(designs.__getitem__, done.standings.ruling.contenders):
        network = ""
        if tree := design.scale_out:
            network = f", with network cards of {tree.gbps:g} Gb/s"
            network += f", oversubscribed {tree.oversubscription:g} to 1" * (
                tree.oversubscription > 1
            )
        sentences.append(
            f"{coded(design.name)} is {design.chips:,} chips for ${design.usd / 1e6:,.1f} million "
            f"and {design.watts / 1e6:,.2f} MW{network}."
        )
    if len(sizes := {each.chips for each in designs.values()}) > 1:
        sentences.append(
            f"The designs have {min(sizes):,} to {max(sizes):,} chips, so they are ranked by the "
            "cost of their work, and not by their price."
        )
    chip, *others = {each.chip.name for each in designs.values()}
    if not (others or any(each.product for each in designs.values())):
        sentences.append(f"All have the same chip, {coded(chip)}: they are layouts, not products.")
    return " ".join(sentences)


def _unlisted_part(purchase: Purchase, done: Study) -> list[Text | PageTable]:
    sentences = list(on_worth(purchase))
    if not (done.seller and sentences) or done.ranker.flaw(done.seller):
        return []
    design = done.seller.setup.design
    part = unlisted_of(design)
    if part.setting == INTERPOSER:
        chips = design.chips // part.count(design)
        plain, plain_usd = f"plain {chips}-chip server", chips * (design.parts[0].usd or 0.0)
        header = ["To surely beat", "For each server", "Of a plain server"]
    else:
        parts = part.without(done.seller.setup)[1].design.parts
        plain_usd = [each.usd for each in parts if each.kind == "transceiver"][-1] or 0.0
        plain, header = "pluggable one", ["To surely beat", "For each", "Of a pluggable one"]
    cannot_win = {each.name for each in purchase.designs if each.cannot_win}
    rows = [
        Row(coded(each.against), _most_to_pay(each.usd, plain_usd))
        for each in purchase.premiums
        if each.against not in cannot_win
    ]
    title = f"The most to pay for {part.a_name}. A {plain} costs {USD(plain_usd)}"
    words = f"{coded(design.name)} is {design.summary}. {' '.join(sentences)}"
    return [Text(words, f"The {part.name}."), PageTable(title, header, rows)]


def _most_to_pay(usd: Estimate, plain_usd: float) -> list[Cell]:
    """The end of the interval that is safe for a buyer."""
    if usd.low > 0:
        return [figure(usd.low, USD), figure(usd.low / plain_usd, SHARE) if plain_usd else Cell()]
    return [
        Cell("too close to call even if free" if usd.high > 0 else "dearer even if free"),
        Cell(),
    ]


def _chance(purchase: Purchase, done: Study) -> str:
    met = "jobs" if purchase.input.fault_period_s is None else "jobs and faults"
    runs = f"Every design met the same {met}, under up to {purchase.seeds} seeds."
    if len(done.what_if.order) == 1:
        return runs
    if purchase.best is None:
        return f"{runs} That does not tell them apart with 95% confidence; more seeds may."
    return f"{runs} With 95% confidence, the gap between those that have a price is not chance."


def _doubts(purchase: Purchase, done: Study, tried: Sequence[Sensitivity]) -> Iterator[str]:
    flips = [(at.assumption, case) for at in tried for case in at.cases if done.what_if.flips(case)]
    sentences = [each.words for each in purchase.conditions]
    sentences += [advice.change(at, case) for at, case in flips if not at.doubted]
    yield from sentences[:_MOST_CONDITIONS]
    changing = len({assumption.setting for assumption, _ in flips})
    if len(sentences) > _MOST_CONDITIONS:
        yield f"In all, {changing} of the {len(tried)} assumptions tried change which is cheapest."
    elif len(tried) > changing:
        others = f"{len(tried) - changing} {'other ' * bool(changing)}assumptions"
        yield f"None of the {others} tried changes which is cheapest."
    if purchase.left_out_share:
        yield (
            f"Jobs of over {done.ranker.bench.work.most_chips:,} chips, with "
            f"{purchase.left_out_share:.1%} of the work, were left out."
        )
    for name, each in done.standings.measured.items():
        if flaw := done.ranker.flaw(each):
            yield f"{coded(name)} was ruled out: {flaw}."
    if purchase.warnings:
        yield "This run gave warnings, which are listed near the end."
    yield "This is a simulation. Nothing in it was measured on optical hardware."
