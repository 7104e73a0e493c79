"""Export, prove and time the fallback circuit.

Each function takes the same three choices. `clock_mhz` defaults to 100 and `timeout` to 20 us.
`settings` holds any of the circuit's parameters by name, such as `{"actuator_bits": 16}`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from lightloom import checks
from lightloom.errors import InputError, MissingExtraError
from lightloom.formats.output import check_writable, csv_text, write_file
from lightloom.hardware import asic, proofs
from lightloom.hardware.asic import Corner
from lightloom.hardware.cells import read_libraries
from lightloom.hardware.export import render, verilog
from lightloom.hardware.fpga import DEVICES, FpgaPart, place_and_route
from lightloom.hardware.parameters import Parameters, choose_parameters
from lightloom.hardware.ports import TOP, Port, ports
from lightloom.hardware.proofs import Cover, Property
from lightloom.hardware.properties import COVERS, PROPERTIES
from lightloom.hardware.tools import PACKAGES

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
    if (seed := checks.whole(seed, "--seed")) > _MOST_SEED:
        checks.refuse("--seed", seed, f"use a whole number from 0 to {_MOST_SEED}")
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
    asic.find_opensta()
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
    out: str | PathLike[str] | None, texts: Mapping[str, str], force: bool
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
