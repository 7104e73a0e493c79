"""Design rules: IHP's own deck where it can run, and the commonest rules from their values."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import klayout.db as db
import klayout.rdb as rdb

from lightloom.errors import LightloomError
from lightloom.hardware.ports import TOP
from lightloom.hardware.signoff.design import METALS, VIAS, RoutedBlock
from lightloom.hardware.tools import run_program, scratch

# The least that IHP's own script for the deck accepts.
_OLDEST_KLAYOUT = (0, 29, 11)
# Below Metal1 all is the cells' own, so only the way that they abut can break a rule.
_FRONT_END = {"NW": 31, "Act": 1, "Gat": 5, "pSD": 14, "Cnt": 6}


def check_rules(design: RoutedBlock, rules: Mapping[str, float]) -> Counter[str]:
    """Count the breaches of width, space, area, enclosure and grid, by IHP's name for each rule."""
    return +Counter(dict(_breaches(design, rules)))


def _breaches(design: RoutedBlock, rules: Mapping[str, float]) -> Iterator[tuple[str, int]]:
    def nm(rule: str) -> int:
        return round(rules[rule] * 1000)

    def plain(name: str, family: str, mask: db.Region) -> Iterator[tuple[str, int]]:
        yield f"{name}.a", mask.width_check(nm(f"{family}_a")).count()
        yield f"{name}.b", mask.space_check(nm(f"{family}_b")).count()
        yield f"{name}.grid", mask.grid_check(nm("grid"), nm("grid")).count()

    for name, layer in _FRONT_END.items():
        yield from plain(name, name, design.mask(layer))

    metals = [design.mask(layer) for layer in METALS]
    for number, metal in enumerate(metals, 1):
        name, family = f"M{number}", "M1" if number == 1 else "Mn"
        yield from plain(name, family, metal)
        yield f"{name}.d", metal.with_area(0, round(rules[f"{family}_d"] * 1e6), False).count()
        half = nm(f"{family}_e_w") // 2
        wide = metal.sized(-half).sized(half)
        run = nm(f"{family}_e_cr") + 1
        yield (
            f"{name}.e",
            metal.separation_check(wide, nm(f"{family}_e"), min_projection=run).count(),
        )

    for number, layer in enumerate(VIAS, 1):
        name, family = f"V{number}", "V1" if number == 1 else "Vn"
        cuts, side, end = design.mask(layer), nm(f"{family}_a"), nm(f"{family}_c1")
        yield (
            f"{name}.a",
            cuts.count() - cuts.with_bbox_min(side, False).with_bbox_max(side, False).count(),
        )
        yield f"{name}.b", cuts.space_check(nm(f"{family}_b")).count()
        for rule, metal, margin in (
            (f"{name}.c", metals[number - 1], nm(f"{family}_c")),
            (f"M{number + 1}.c", metals[number], nm("Mn_c")),
        ):
            yield rule, _uncovered(cuts, metal, margin, margin).count()
            # Two opposite sides need the longer overhang of a wire's end.
            yield (
                f"{rule}1",
                (_uncovered(cuts, metal, end, 0) & _uncovered(cuts, metal, 0, end)).count(),
            )


def _uncovered(cuts: db.Region, metal: db.Region, x_nm: int, y_nm: int) -> db.Region:
    """Return the cuts that the metal does not overhang by this much."""
    grown = cuts.sized(x_nm, y_nm, 2)
    return grown.overlapping(grown - metal).sized(-x_nm, -y_nm, 2)


def run_deck(design: RoutedBlock, deck: Path | None) -> Counter[str]:
    """Count the breaches that IHP's main deck finds, by rule, or raise why it cannot run."""
    oldest = ".".join(map(str, _OLDEST_KLAYOUT))
    install = f"install KLayout {oldest} or later, from klayout.de or Debian 13's package klayout"
    if deck is None:
        raise LightloomError("--pdk has no ihp-sg13g2.drc: point it at a clone of IHP-Open-PDK")
    if shutil.which("klayout") is None:
        raise LightloomError(f"`klayout` is not on the PATH: {install}")
    with scratch({"block.gds": design.gds}) as folder:
        version = "".join(
            re.findall(r"KLayout ([\d.]+)", run_program("klayout", folder, "-b", "-v"))
        )
        if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST_KLAYOUT:
            raise LightloomError(f"KLayout {version} is too old: {install}")
        report = folder / "report.lyrdb"
        values = {"input": "block.gds", "topcell": TOP, "report": report, "threads": 1}
        options = [word for name, value in values.items() for word in ("-rd", f"{name}={value}")]
        log = run_program("klayout", folder, "-b", "-r", str(deck.absolute()), *options)
        # A deck that stopped early leaves a report with no breach in it.
        if not report.is_file() or not re.search(r"DRC run .*completed", log):
            raise LightloomError(f"{deck} did not run to its end: copy it again from IHP-Open-PDK")
        found = rdb.ReportDatabase(TOP)
        found.load(str(report))
    return +Counter({rule.name(): rule.num_items() for rule in found.each_category()})
