"""Export, prove, time and lay out the fallback circuit.

Each function takes the same three choices. `clock_mhz` defaults to 100 and `timeout` to 20 us.
`settings` holds any of the circuit's parameters by name, such as `{"actuator_bits": 16}`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from lightloom import checks
from lightloom.errors import InputError, LightloomError, MissingExtraError
from lightloom.formats.output import check_writable, csv_text, write_file
from lightloom.hardware import asic, proofs
from lightloom.hardware.asic import Corner
from lightloom.hardware.cells import read_libraries
from lightloom.hardware.export import render, verilog
from lightloom.hardware.fpga import DEVICES, FpgaPart, place_and_route
from lightloom.hardware.parameters import Parameters, choose_parameters
from lightloom.hardware.pdk import read_kit
from lightloom.hardware.ports import TOP, Port, ports
from lightloom.hardware.proofs import Cover, Property
from lightloom.hardware.properties import COVERS, PROPERTIES
from lightloom.hardware.signoff.checklist import Check, list_checks
from lightloom.hardware.tools import PACKAGES, find_programs

_MOST_SEED = 2**31 - 1


@dataclass(frozen=True, slots=True)
class ExportedCircuit:
    """The files written, and the ports of the module in them."""

    files: list[str]
    ports: list[Port]
    parameters: Parameters


@dataclass(frozen=True, slots=True)
class CircuitProofs:
    """`passed` means that every property was proved and every cover reached."""

    passed: bool
    properties: list[Property]
    covers: list[Cover]
    files: list[str]
    parameters: Parameters


@dataclass(frozen=True, slots=True)
class FpgaTiming:
    """`passed` means that every part runs at the circuit's clock."""

    passed: bool
    parts: list[FpgaPart]
    timeout_s: float
    parameters: Parameters


@dataclass(frozen=True, slots=True)
class AsicTiming:
    """`passed` means that the netlist is equivalent to the design and meets every corner."""

    passed: bool
    stage: str
    """Always `pre-layout`: an estimate from wire-load models, and not a signoff."""
    equivalent: bool
    area_um2: float
    cells: int
    flip_flops: int
    corners: list[Corner]
    files: list[str]
    parameters: Parameters


@dataclass(frozen=True, slots=True)
class CircuitLayout:
    """`passed` means that no check failed, and `signoff` that none was skipped either."""

    passed: bool
    signoff: bool
    gds: str
    open_nets: int
    drc_violations: int
    """Under IHP's deck, if it ran, and the built-in rules. A rule that both have counts once."""
    lvs_match: bool
    corners: list[Corner]
    checks: list[Check]
    width_um: float
    height_um: float
    cells: int
    """Without the fillers."""
    files: list[str]
    parameters: Parameters


def export_circuit(
    *,
    out: str | PathLike[str] = "fallback",
    clock_mhz: float | None = None,
    timeout: str | float | None = None,
    settings: Mapping[str, object] | None = None,
    force: bool = False,
) -> ExportedCircuit:
    """Write the Verilog, assertions, constraints, test bench and port table to the folder `out`."""
    parameters = _prepare(clock_mhz, timeout, settings)
    table = list(ports(parameters))
    texts = {name: render(name, parameters) for name in ("assertions.sv", "constraints.sdc")}
    texts["bench.sv"] = render("bench.sv", parameters)
    texts["ports.csv"] = csv_text(
        ("name", "direction", "bits", "signed", "timing", "meaning"),
        ((p.name, p.direction, p.bits, p.signed, p.timing, p.meaning) for p in table),
    )
    _check_folder(out, [f"{TOP}.v", *texts], force)
    files = _write_folder(out, {f"{TOP}.v": verilog(parameters), **texts}, force)
    return ExportedCircuit(files, table, parameters)


def prove_circuit(
    *,
    clock_mhz: float | None = None,
    timeout: str | float | None = None,
    settings: Mapping[str, object] | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> CircuitProofs:
    """Prove the exported Verilog for all inputs and all time.

    The folder `out` gets a VCD trace of each cover, and of each property that was refuted.
    """
    parameters = _prepare(clock_mhz, timeout, settings)
    _check_folder(out, [f"{name}.vcd" for name in (*PROPERTIES, *COVERS)], force)
    design = verilog(parameters)
    properties, counterexamples = proofs.prove(design, parameters)
    covers, examples = proofs.cover(design, parameters)
    traces = {f"{name}.vcd": trace for name, trace in (counterexamples | examples).items()}
    passed = all(claim.proved for claim in properties) and all(cover.reached for cover in covers)
    return CircuitProofs(passed, properties, covers, _write_folder(out, traces, force), parameters)


def time_circuit_on_fpgas(
    *,
    clock_mhz: float | None = None,
    timeout: str | float | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
) -> FpgaTiming:
    """Place and route the circuit on an iCE40 HX8K and an ECP5 25F."""
    parameters = _prepare(clock_mhz, timeout, settings)
    seed = _check_seed(seed)
    design = verilog(parameters)
    parts = [place_and_route(design, parameters, family, seed) for family in DEVICES]
    return FpgaTiming(all(part.met for part in parts), parts, parameters.timeout_s, parameters)


def time_circuit_on_asic(
    *,
    pdk: str | PathLike[str],
    clock_mhz: float | None = None,
    timeout: str | float | None = None,
    settings: Mapping[str, object] | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> AsicTiming:
    """Map the circuit to the SG13G2 cells in `pdk`, check the netlist, and time it before layout.

    The folder `out` gets the netlist and its constraints.
    """
    parameters = _prepare(clock_mhz, timeout, settings)
    libraries = read_libraries(Path(pdk))
    _check_folder(out, ["netlist.v", "netlist.sdc"], force)
    find_programs("sta")
    design = verilog(parameters)
    netlist = asic.map_to_cells(design, libraries["slow"])
    equivalent = asic.equivalent(design, netlist.verilog, libraries["slow"])
    corners = [
        asic.time_corner(netlist, parameters, name, library) for name, library in libraries.items()
    ]
    texts = {"netlist.v": netlist.verilog, "netlist.sdc": render("constraints.sdc", parameters)}
    return AsicTiming(
        passed=equivalent and all(corner.met for corner in corners),
        stage="pre-layout",
        equivalent=equivalent,
        area_um2=netlist.area_um2,
        cells=netlist.cells,
        flip_flops=netlist.flip_flops,
        corners=corners,
        files=_write_folder(out, texts, force),
        parameters=parameters,
    )


def lay_out_circuit(
    *,
    pdk: str | PathLike[str],
    out: str | PathLike[str],
    clock_mhz: float | None = None,
    timeout: str | float | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> CircuitLayout:
    """Place and route the circuit in the SG13G2 cells of `pdk`, and check the result.

    The folder `out` gets the GDS, the DEF, a picture, and the netlist with its constraints and
    parasitics, even if a check fails. `progress` is told what is under way, and the share done.
    """
    parameters = _prepare(clock_mhz, timeout, settings)
    if not find_spec("klayout"):
        raise MissingExtraError("hardware")
    from lightloom.hardware.closure import close
    from lightloom.hardware.layout.masks import picture
    from lightloom.hardware.signoff.rules import run_deck

    seed = _check_seed(seed)
    libraries, kit = read_libraries(Path(pdk)), read_kit(Path(pdk))
    names = [f"{TOP}.gds", f"{TOP}.def", f"{TOP}.png", "netlist.v", "netlist.sdc", "netlist.spef"]
    _check_folder(out, names, force)
    find_programs("graywolf", "qrouter", "sta")
    tell = progress or (lambda *_: None)

    tell("Mapping to cells", 0)
    source, constraints = verilog(parameters), render("constraints.sdc", parameters)
    mapped = asic.map_to_cells(source, libraries["slow"])
    best = close(mapped.json, kit, libraries, constraints, seed, tell)
    design, verdict = best.design, best.verdict
    tell("Proving equivalence", 0.6)
    equivalent = asic.equivalent(source, design.netlist, libraries["slow"])
    tell("Running IHP's deck", 0.7)
    deck: Counter[str] | str
    try:
        deck = run_deck(design, kit.deck)
        breaches = verdict.breaches | deck
    except LightloomError as error:
        deck, breaches = str(error), verdict.breaches

    made = (design.gds, best.placed, picture(design.gds), design.netlist, constraints, verdict.spef)
    files = _write_folder(out, dict(zip(names, made, strict=True)), force)
    results = list_checks(verdict, deck, equivalent)
    return CircuitLayout(
        passed=all(check.status != "failed" for check in results),
        signoff=all(check.status == "passed" for check in results),
        gds=files[0],
        open_nets=len(verdict.wiring.open_nets),
        drc_violations=breaches.total(),
        lvs_match=verdict.lvs_match,
        corners=verdict.corners,
        checks=results,
        width_um=best.width_um,
        height_um=best.height_um,
        cells=len(design.instances),
        files=files,
        parameters=parameters,
    )


def _check_seed(seed: int) -> int:
    if (seed := checks.whole(seed, "--seed")) > _MOST_SEED:
        checks.refuse("--seed", seed, f"use a whole number from 0 to {_MOST_SEED}")
    return seed


def _prepare(
    clock_mhz: float | None, timeout: str | float | None, settings: Mapping[str, object] | None
) -> Parameters:
    if not all(map(find_spec, PACKAGES)):
        raise MissingExtraError("hardware")
    options = {"clock_mhz": clock_mhz, "timeout": timeout}
    given = {name: value for name, value in options.items() if value is not None}
    return choose_parameters({**(settings or {}), **given})


def _check_folder(out: str | PathLike[str] | None, names: Iterable[str], force: bool) -> None:
    if out is None:
        return
    folder = Path(out)
    if folder.is_dir():
        for name in names:
            check_writable(folder / name, force)
    elif folder.exists():
        raise InputError(f"{folder} is a file: name a folder")
    else:
        check_writable(folder, force)


def _write_folder(
    out: str | PathLike[str] | None, texts: Mapping[str, str | bytes], force: bool
) -> list[str]:
    if out is None:
        return []
    folder = Path(out)
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be created: {error.strerror}") from error
    for name, text in texts.items():
        write_file(folder / name, text, force)
    return [str(folder / name) for name in texts]
