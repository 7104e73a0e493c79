"""The tables that the reports of `compare` and `simulate` share."""

import re
from collections.abc import Iterable, Mapping

from lightloom.machine.design import Design
from lightloom.report.page.parts import (
    COUNT,
    KILOWATTS,
    PRICE,
    SHARE,
    USD,
    Cell,
    PageTable,
    Row,
    Stack,
    Text,
    figure,
)
from lightloom.twin.ledger import CAUSES

# Neighbours differ in lightness, so that the bars can be read in grey.
_GROUPS = (
    ("Useful work", "#27415c", "", ("useful",)),
    ("Slow communication", "#f0b95e", "Waiting for data, on too few links", ("bandwidth",)),
    ("Servers down", "#9c2f2a", "Awaiting repair while jobs waited", ("broken",)),
    (
        "Surviving faults",
        "#eba09a",
        "Saving work, redoing it and restarting",
        ("checkpoint", "lost_work", "recovery"),
    ),
    ("Spare servers", "#2b7f70", "On standby while jobs waited", ("spare",)),
    (
        "Gaps between jobs",
        "#cdbbe8",
        "Free chips that fit no waiting job, or that a job held and did not need",
        ("fragmented", "reserved", "padding"),
    ),
    (
        "Optics",
        "#4d7a1c",
        "Work lost to failed lasers, and optical parts being adjusted",
        ("lasers", "switching", "rings"),
    ),
    ("Other", "#b5bcc4", "Such as work that was turned away", ()),
)

_TERMS = {
    "useful chip-hour": "an hour of one chip's work on the machine that recorded your jobs. "
    "Its cost is the hardware, interest, support, facility and energy, idle or not, over the "
    "work that gets done",
    "interposer": "a layer of programmable optical links under a server's chips",
    "torus": "chips wired to their neighbours in a three-dimensional grid",
    "circuit": "a direct path of light, set up by an optical switch",
    "packet network": "a conventional network of electronic switches",
    "domain": "a group of chips on one fast switch",
    "transceiver": "a plug that turns electrical signals into light",
    "linear transceiver": "one with no signal processor, which draws less power",
    "co-packaged optics": "optical engines beside a switch's chip, in place of its transceivers",
    "laser module": "a plug of external lasers that feeds such engines",
    "oversubscribed": "at 3 to 1, the network carries a third of what its cards can send",
    "oversubscription": "how many times more the network cards can send than the network carries",
    "placeholder": "a figure that is neither published nor yours",
    "seed": "one simulated run, with its own draw of all that is left to chance",
    "load": "the chip time that jobs ask for, over the chip time that there is",
    "goodput": "the share of the chip time in demand that did useful work",
    "served": "the share of the work that was finished",
}


def terms_in(blocks: Iterable[Text | PageTable]) -> list[Text]:
    """The meaning of each of our terms that these blocks use."""
    words = []
    for block in blocks:
        if isinstance(block, Text):
            words += [block.lead, block.text, *block.points]
        else:
            words += [block.title, *block.header]
            words += (text for row in block.rows for text in (row.name, row.note))
    used = [term for term in _TERMS if re.search(rf"\b{term}", " ".join(words), re.IGNORECASE)]
    meanings = (f"{term.capitalize()}: {_TERMS[term]}." for term in used)
    return [Text(" ".join(meanings), "Terms.", small=True)] if used else []


def coded(name: str) -> str:
    return f"`{name}`"


def sizes(least: int, most: int) -> str:
    return f"{most:,} chip{'s' * (most > 1)}" if least == most else f"{least:,} to {most:,} chips"


def chip_time(ledgers: Mapping[str, Mapping[str, float]]) -> PageTable:
    """A bar for each ledger of shares, over the table that is their key."""
    grouped = {entry for *_, entries in _GROUPS for entry in entries}
    rows = []
    for name, colour, meaning, entries in _GROUPS:
        shares = [
            sum(at for entry, at in each.items() if entry in (entries or each.keys() - grouped))
            for each in ledgers.values()
        ]
        if "useful" in entries or any(shares):
            rows.append(Row(name, [figure(at, SHARE) for at in shares], meaning, colour=colour))
    stacks = [
        Stack(name, [(row.colour, max(row.cells[place].value or 0.0, 0.0)) for row in rows])
        for place, name in enumerate(ledgers)
    ]
    return PageTable("Shares of chip time", ["In the bars, from the left", *ledgers], rows, stacks)


def whole_ledger(ledgers: Mapping[str, Mapping[str, float]]) -> PageTable:
    rows = [
        Row(
            entry,
            [figure(at.get(entry, 0.0), SHARE) for at in ledgers.values()],
            CAUSES.get(entry, ""),
        )
        for entry in dict.fromkeys(entry for each in ledgers.values() for entry in each)
    ]
    return PageTable("The whole ledger", ["Entry", *ledgers], rows)


def bill(design: Design) -> PageTable:
    """Each setting is named for this design, as without its name it would reach every layout."""
    rows = []
    for part in design.parts:
        if part.usd is None:
            each, total = Cell("no price"), Cell("left out")
        elif not part.setting:
            each, total = Cell("included"), Cell("included")
        else:
            each, total = figure(part.usd, PRICE), figure(part.count * part.usd, USD)
        cells = [figure(part.count, COUNT), each, total, figure(part.count * part.watts, KILOWATTS)]
        note = part.setting and f"`{design.name}:{part.setting}`. Source: {part.source}"
        rows.append(Row(part.item, cells, note, flag="placeholder" * part.placeholder))
    totals = [Cell(), Cell(), figure(design.usd, USD), figure(design.watts, KILOWATTS)]
    header = ["Part", "Count", "Each", "Price", "Power"]
    return PageTable(f"The bill of {coded(design.name)}", header, [*rows, Row("Total", totals)])
