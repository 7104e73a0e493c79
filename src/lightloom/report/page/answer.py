"""The first screen of the report of `compare`: what to buy, and how sure that is."""

from collections.abc import Iterator

from lightloom.report.comparison import describe
from lightloom.report.page.changes import turn_line, value_of
from lightloom.report.page.evidence import coded, terms_in
from lightloom.report.page.parts import (
    FINE_USD,
    SHARE,
    USD,
    Cell,
    Row,
    Section,
    Table,
    Text,
    Verbatim,
    figure,
)
from lightloom.studies.advice import listed
from lightloom.studies.contest import Contest
from lightloom.studies.dossier import Dossier
from lightloom.studies.results import InterposerPremium, Purchase
from lightloom.studies.tipping import PLAUSIBLE, STEP_ERROR, placeholder_names

_MOST_DOUBTS = 3


def answer(purchase: Purchase, dossier: Dossier) -> Section:
    contest = dossier.contest
    heading, reason = _verdict(purchase, contest)
    blocks: list[Text | Table] = [Text(reason)]
    if contest.seeds > 1 and contest.may_win:
        blocks.append(Text(_order(purchase, contest), "What you would buy."))
        blocks += _interposer(purchase, contest)
        blocks.append(Text(_chance(contest), "How sure.", list(_doubts(purchase, dossier))))
    blocks += _placeholders(dossier)
    largest = max(job.chips for job in contest.work.workload.jobs)
    source = Text(
        Verbatim(f"Simulated on {describe(purchase.input)}. The largest has {largest:,} chips."),
        small=True,
    )
    return Section("verdict", heading, [*blocks, *terms_in(blocks), source])


def _verdict(purchase: Purchase, contest: Contest) -> tuple[str, str]:
    ruling, results = contest.outcome.ruling, {each.name: each for each in purchase.designs}
    if contest.seeds == 1:
        return "One run cannot rank designs", purchase.verdict
    if ruling.leader is None:
        return "None of these designs can be recommended", purchase.verdict

    def introduced(name: str) -> str:
        return f"{coded(name)} ({contest.entrants[name].design.summary})"

    leader = results[ruling.leader]
    cost = (
        "A useful chip-hour costs "
        f"{FINE_USD(leader.usd_per_chip_hour.mean)} on {introduced(leader.name)}"
    )
    if ruling.close:
        others = listed(
            f"{FINE_USD(results[name].usd_per_chip_hour.mean)} on {introduced(name)}"
            for name in ruling.close
        )
        return (
            f"Too close to call between {listed(map(coded, ruling.contenders))}",
            f"{cost}, against {others}. The difference could be chance.",
        )
    heading = f"Buy {coded(leader.name)}"
    if len(contest.ranked) == 1:
        return heading, f"{cost}. It is the only design here that can be recommended."
    second = results[contest.ranked[1]]
    more = second.cost_over_leader.less(1)
    return heading, (
        f"{cost}. On the next cheapest, {introduced(second.name)}, it costs "
        f"{SHARE.span(more.low, more.high)} more."
    )


def _order(purchase: Purchase, contest: Contest) -> str:
    """The size, price and network of each contender, and which chip the designs have."""
    sentences = []
    for name in contest.outcome.ruling.contenders:
        entrant = contest.entrants[name]
        bill, packets = entrant.design.build().bill(), entrant.design.scenario.domains
        usd = sum(line.count * (line.usd_each or 0.0) for line in entrant.bill)
        network = ""
        if bill.fat_tree and bill.fat_tree.ends:
            network = f", with network cards of {packets.scale_out_gbps:g} Gb/s"
            if packets.oversubscription > 1:
                network += f", oversubscribed {packets.oversubscription:g} to 1"
        sentences.append(
            f"{coded(name)} is {bill.chips:,} chips for ${usd / 1e6:,.1f} million{network}."
        )
    if len(sizes := {each.chips for each in purchase.designs}) > 1:
        sentences.append(
            f"The designs have {min(sizes):,} to {max(sizes):,} chips, so they are ranked by the "
            "cost of their work, and not by their price."
        )
    chip, *others = {each.design.scenario.training.chip for each in contest.entrants.values()}
    if not others:
        sentences.append(
            f"All have the same chip, {coded(chip)}: their names are layouts, not products."
        )
    return " ".join(sentences)


def _interposer(purchase: Purchase, contest: Contest) -> list[Text | Table]:
    rivals = {each.against: each for each in purchase.premiums if each.against in contest.may_win}
    if not (contest.seller and rivals) or contest.entrants[contest.seller].flaw:
        return []
    design, leader = contest.entrants[contest.seller].design, contest.ranked[0]
    costs, premium = design.scenario.costs, contest.outcome.premium
    chips = design.build().geometry.server_chips
    server_usd = costs.chip_usd * chips
    name = coded(design.name)
    if premium is None:
        lead, words = "The interposer", f"of {name} is priced at {USD(costs.interposer_usd or 0)}."
    else:
        lead = f"{name} would not beat {coded(leader)}, even with free interposers."
        if contest.outcome.ruling.offer_leads:
            lead = f"But {name} beats {coded(leader)} if its interposer costs under "
            lead += f"{USD(premium.low)} a server."
        elif premium.high > 0:
            lead = f"{name} may or may not beat {coded(leader)}, even with free interposers."
        words = f"It is {design.summary}. No interposer has a public price, so it cannot win yet."
    rows = [
        Row(coded(rival), _most_to_pay(rivals[rival], server_usd), summary)
        for rival in contest.ranked
        if rival in rivals
        for summary in [contest.entrants[rival].design.summary]
    ]
    title = (
        f"The most to pay for an interposer. A plain {chips}-chip server costs {USD(server_usd)}"
    )
    header = ["To surely beat", "For each server", "Of a plain server"]
    return [Text(words, lead), Table(title, header, rows)]


def _most_to_pay(premium: InterposerPremium, server_usd: float) -> list[Cell]:
    """The end of the interval that is safe for a buyer."""
    usd = premium.usd
    if usd.low > 0:
        return [figure(usd.low, USD), figure(usd.low / server_usd, SHARE)]
    words = "too close to call even if free" if usd.high > 0 else "dearer even if free"
    return [Cell(words), Cell()]


def _chance(contest: Contest) -> str:
    runs = f"Every design met the same jobs and faults, under each of {contest.seeds} seeds."
    if contest.outcome.ruling.close:
        return f"{runs} That does not tell them apart with 95% confidence; more seeds may. Besides:"
    return f"{runs} With 95% confidence, this answer is not chance. But it rests on assumptions:"


def _doubts(purchase: Purchase, dossier: Dossier) -> Iterator[str]:
    contest, levers = dossier.contest, dossier.levers
    changing = [lever for lever in levers if lever.plausible_turns]
    errors = [lever for lever in changing[_MOST_DOUBTS:] if lever.unit == "error"]
    for lever in changing[:_MOST_DOUBTS] + errors[:1]:
        nearest = min(lever.plausible_turns, key=lambda turn: abs(turn.value - lever.as_set))
        now = f", taken as {value_of(lever, lever.as_set)}" * (lever.unit != "times")
        if lever.setting == "jobs.profile":
            now = f": the trace does not say, so we assume {value_of(lever, lever.as_set)}"
        if lever.unit == "error":
            now = f", where our model of training is typically {STEP_ERROR:.0%} out"
        yield f"{lever.name}{now}. {turn_line(lever, nearest, contest)}"
    tried = sum(bool(lever.cases) for lever in levers)
    if len(changing) > _MOST_DOUBTS:
        yield f"In all, {len(changing)} of the {tried} assumptions tried change the answer."
    elif tried > len(changing):
        which = "other " * bool(changing)
        yield (
            f"None of the {tried - len(changing)} {which}assumptions tried changes the answer. "
            f"Prices were tried from {1 / PLAUSIBLE:g} to {PLAUSIBLE} times."
        )
    if untried := [lever.name.lower() for lever in levers if not lever.cases]:
        yield f"Not tried: {listed(untried)}."
    if purchase.left_out_share:
        yield (
            f"Jobs of over {contest.work.most_chips:,} chips, with "
            f"{purchase.left_out_share:.1%} of the work, were left out."
        )
    for name, entrant in contest.entrants.items():
        if entrant.flaw and not entrant.design.build().is_ideal:
            yield f"{coded(name)} was ruled out: {entrant.flaw}."
    if purchase.warnings:
        yield "This run gave warnings, which are listed near the end."
    yield "This is a simulation. Nothing in it was measured on optical hardware."


def _placeholders(dossier: Dossier) -> list[Text]:
    names = placeholder_names(dossier.contest)
    parts = [name.removeprefix("Price of ") for name in names if name.startswith("Price of ")]
    others = [f"the {name.lower()}" for name in names if not name.startswith("Price of ")]
    words = "; ".join([f"the price of {', '.join(parts)}"] * bool(parts) + others)
    resting = [
        f"the {at.name.lower()}" for at in dossier.levers if at.placeholder and at.plausible_turns
    ]
    if resting:
        words += f". The answer rests on {listed(resting)}"
    return [Text(f"{words}. Put in your own.", "Placeholders:")] if names else []
