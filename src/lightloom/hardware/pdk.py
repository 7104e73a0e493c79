"""The physical side of IHP's SG13G2 kit: where its files are, and the cells' abstracts."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from lightloom import checks, limits
from lightloom.errors import InputError

Rect = tuple[int, int, int, int]
"""Left, bottom, right and top, in nm."""

CELLS = "ihp-sg13g2/libs.ref/sg13g2_stdcell"
_KLAYOUT = "ihp-sg13g2/libs.tech/klayout/tech"
_OPENRCX = "ihp-sg13g2/libs.tech/librelane/openrcx"
_RULES = (
    "grid",
    *(f"{layer}_{rule}" for layer in ("NW", "Act", "Gat", "pSD", "Cnt") for rule in "ab"),
    *(
        f"{layer}_{rule}"
        for layer in ("M1", "Mn")
        for rule in ("a", "b", "c", "d", "e", "e_w", "e_cr")
    ),
    *(f"{layer}_{rule}" for layer in ("V1", "Vn") for rule in ("a", "b", "c", "c1")),
    *(f"Ant_{rule}" for rule in "bdefg"),
)


@dataclass(frozen=True, slots=True)
class Pin:
    """A signal pin: its Metal1, and the gate and diffusion that hang on it."""

    output: bool
    rects: tuple[Rect, ...]
    gate_um2: float
    diffusion_um2: float


@dataclass(frozen=True, slots=True)
class Macro:
    """A cell as a placer and a router see it."""

    width_nm: int
    height_nm: int
    pins: dict[str, Pin]
    metal: tuple[Rect, ...]
    """All of its Metal1: pins, rails and inner wires."""


@dataclass(frozen=True, slots=True)
class Kit:
    """What layout and its checks need of the kit, but for the timing libraries."""

    macros: dict[str, Macro]
    cell_lef: str
    tech_lef: str
    layer_map: str
    gds: bytes
    spice: str
    rules: dict[str, float]
    """The values of the design rules that are checked without the deck, by IHP's names."""
    parasitics: str
    deck: Path | None
    """IHP's main rule deck, if the kit has it."""


def read_kit(pdk: Path) -> Kit:
    """Read the kit from a copy of IHP-Open-PDK, or from a folder of its files."""
    gds, cells = _read_gds(require(pdk, f"{CELLS}/gds/sg13g2_stdcell.gds"))

    def whole(place: str, *marks: str) -> str:
        file = require(pdk, place)
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        if not all(re.search(mark, text, re.MULTILINE) for mark in marks):
            raise _damaged(file)
        return text

    cell_lef = whole(f"{CELLS}/lef/sg13g2_stdcell.lef", *(rf"^END {cell}\b" for cell in cells))
    try:
        macros = read_macros(cell_lef)
    except ValueError as error:
        raise _damaged(require(pdk, f"{CELLS}/lef/sg13g2_stdcell.lef")) from error
    return Kit(
        macros=macros,
        cell_lef=cell_lef,
        tech_lef=whole(f"{CELLS}/lef/sg13g2_tech.lef", r"^\s*END Via4_YY\b", "^END LIBRARY"),
        layer_map=whole(f"{_KLAYOUT}/sg13g2.map", r"^NAME\s+Metal5/PIN", r"^DIEAREA.*\d+\s+\d+"),
        gds=gds,
        spice=whole(
            f"{CELLS}/spice/sg13g2_stdcell.spice",
            *(rf"^\.subckt {cell} .*\n(?:[^.].*\n)*\.ends" for cell in cells),
        ),
        rules=_read_rules(
            require(pdk, "sg13g2_rules.json", f"{_KLAYOUT}/drc/rule_decks/sg13g2_tech_default.json")
        ),
        parasitics=whole(f"{_OPENRCX}/ihp-sg13g2.nom.magic.rules", "^END DensityModel"),
        deck=locate(pdk, f"{_KLAYOUT}/drc/ihp-sg13g2.drc"),
    )


def locate(pdk: Path, *places: str) -> Path | None:
    """Find a file in `pdk` itself, or where IHP-Open-PDK keeps it from any level above it."""
    tails = [Path(place).parts for place in places]
    files = (pdk.joinpath(*parts[level:]) for parts in tails for level in range(len(parts)))
    return next((file for file in files if file.is_file()), None)


def require(pdk: Path, *places: str) -> Path:
    """Find a file of the kit that must be there."""
    file = locate(pdk, *places)
    if file is None:
        raise InputError(
            f"{pdk} has no {Path(places[0]).name}: point --pdk at a copy of IHP-Open-PDK, "
            "or at a folder with its SG13G2 files"
        )
    limits.DOCUMENT_BYTES.check(file.stat().st_size, file)
    return file


def _damaged(file: Path) -> InputError:
    return InputError(f"{file} is not the whole file of that name: copy it again from IHP-Open-PDK")


def _read_gds(file: Path) -> tuple[bytes, list[str]]:
    """Return the cells' masks, and their names."""
    # Imported here, so that the rest of the package loads without the `hardware` extra.
    import klayout.db as db

    layout = db.Layout()
    try:
        layout.read(str(file))
    except RuntimeError as error:
        raise _damaged(file) from error
    if not layout.has_cell("sg13g2_fill_1"):
        raise _damaged(file)
    return file.read_bytes(), [cell.name for cell in layout.top_cells()]


def _read_rules(file: Path) -> dict[str, float]:
    try:
        rules = json.loads(file.read_bytes())["drc_rules"]
        values = {name: float(rules[name]) for name in _RULES}
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(file) from error
    for name, value in values.items():
        if not 0 <= value < math.inf:
            checks.refuse(f"{file}: {name}", value, "use IHP's own value")
    return values


def read_macros(lef: str) -> dict[str, Macro]:
    """Return the cells of a LEF file, by name."""
    macros = {}
    for name, body in re.findall(r"^MACRO (\w+)\s(.*?)^END \1\b", lef, re.MULTILINE | re.DOTALL):
        pins = {
            pin: _pin(text)
            for pin, text in re.findall(r"\bPIN (\w+)\s(.*?)\bEND \1\b", body, re.DOTALL)
            if not re.search(r"USE (POWER|GROUND)", text)
        }
        (size,) = re.findall(r"SIZE\s+(\S+)\s+BY\s+(\S+)", body)
        macros[name] = Macro(_nm(size[0]), _nm(size[1]), pins, _metal(body))
    return macros


def _pin(text: str) -> Pin:
    def area(kind: str) -> float:
        return max(map(float, re.findall(rf"ANTENNA{kind}AREA\s+(\S+)", text)), default=0)

    return Pin("DIRECTION OUTPUT" in text, _metal(text), area("GATE"), area("DIFF"))


def _metal(text: str) -> tuple[Rect, ...]:
    metal = "".join(re.findall(r"LAYER Metal1 ;((?:\s*RECT[^;]*;)+)", text))
    corners = re.findall(r"RECT\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)", metal)
    return tuple((_nm(a), _nm(b), _nm(c), _nm(d)) for a, b, c, d in corners)


def _nm(micrometres: str) -> int:
    return round(float(micrometres) * 1000)
