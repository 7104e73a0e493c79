"""`lightloom hardware`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lightloom.cli.answers import print_answer
from lightloom.cli.options import Force, Json, Seed, pairs
from lightloom.errors import LightloomError
from lightloom.hardware.parameters import SETTINGS, Parameters

if TYPE_CHECKING:
    from lightloom.api.hardware import (
        AsicTiming,
        CircuitLayout,
        CircuitProofs,
        ExportedCircuit,
        FpgaTiming,
    )
    from lightloom.hardware.asic import Corner

app = typer.Typer()

Clock = Annotated[float | None, typer.Option(help="The circuit's clock. Default: 100.")]
Timeout = Annotated[
    str | None, typer.Option(help="From the last heartbeat to the reactive path. Default: 20us.")
]
Pdk = Annotated[Path, typer.Option(help="IHP-Open-PDK, or a folder of its SG13G2 files.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help=f"Set one of: {', '.join(SETTINGS)}."),
]


@app.command("export")
def export(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("fallback"),
    clock_mhz: Clock = None,
    timeout: Timeout = None,
    settings: Settings = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write Verilog, assertions, constraints, a test bench and a port table."""
    from lightloom.api.hardware import export_circuit

    result = export_circuit(
        out=out,
        clock_mhz=clock_mhz,
        timeout=timeout,
        settings=pairs(settings, "--set"),
        force=force,
    )
    print_answer(result, _print_ports, json)


@app.command("prove")
def prove(
    clock_mhz: Clock = None,
    timeout: Timeout = None,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(help="A folder for VCD traces.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Prove the circuit's properties for all inputs and all time."""
    from lightloom.api.hardware import prove_circuit

    result = prove_circuit(
        clock_mhz=clock_mhz,
        timeout=timeout,
        settings=pairs(settings, "--set"),
        out=out,
        force=force,
    )
    print_answer(result, _print_proofs, json)
    if not result.passed:
        failed = [claim.name for claim in result.properties if not claim.proved]
        failed += [cover.name for cover in result.covers if not cover.reached]
        raise LightloomError(f"these checks failed: {', '.join(failed)}")


@app.command("fpga")
def fpga(
    clock_mhz: Clock = None,
    timeout: Timeout = None,
    settings: Settings = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Place and route the circuit on an iCE40 and an ECP5."""
    from lightloom.api.hardware import time_circuit_on_fpgas

    result = time_circuit_on_fpgas(
        clock_mhz=clock_mhz, timeout=timeout, settings=pairs(settings, "--set"), seed=seed
    )
    print_answer(result, _print_parts, json)
    if not result.passed:
        missed = " and ".join(part.name for part in result.parts if not part.met)
        raise LightloomError(f"timing is missed on {missed}: lower --clock-mhz or the widths")


@app.command("asic")
def asic(
    pdk: Pdk,
    clock_mhz: Clock = None,
    timeout: Timeout = None,
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the netlist.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Map the circuit to 130 nm cells, and time it before layout."""
    from lightloom.api.hardware import time_circuit_on_asic

    result = time_circuit_on_asic(
        pdk=pdk,
        clock_mhz=clock_mhz,
        timeout=timeout,
        settings=pairs(settings, "--set"),
        out=out,
        force=force,
    )
    print_answer(result, _print_gates, json)
    if not result.equivalent:
        raise LightloomError("the netlist was not proved equivalent to the design: do not use it")
    if not result.passed:
        missed = ", ".join(corner.name for corner in result.corners if not corner.met)
        raise LightloomError(f"timing is missed at these corners: {missed}")


@app.command("layout")
def layout(
    pdk: Pdk,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    clock_mhz: Clock = None,
    timeout: Timeout = None,
    settings: Settings = None,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Place and route the circuit at 130 nm, and check the layout."""
    from lightloom.api.hardware import lay_out_circuit
    from lightloom.report.progress import progress_bar

    with progress_bar() as progress:
        result = lay_out_circuit(
            pdk=pdk,
            out=out,
            clock_mhz=clock_mhz,
            timeout=timeout,
            settings=pairs(settings, "--set"),
            seed=seed,
            force=force,
            progress=progress,
        )
    print_answer(result, _print_layout, json)
    if not result.passed:
        failed = ", ".join(check.name for check in result.checks if check.status == "failed")
        remedy = "a lower --clock-mhz" if failed == "timing" else "another --seed"
        raise LightloomError(f"these checks failed: {failed}. Do not use this layout; try {remedy}")


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _close(parameters: Parameters, files: list[str]) -> None:
    from lightloom.report.console import say
    from lightloom.units import format_duration

    say()
    say(
        f"At {parameters.clock_mhz:g} MHz, the timeout is {parameters.timeout_cycles:,} cycles: "
        f"{format_duration(parameters.timeout_s)}."
    )
    if files:
        say(f"Wrote {', '.join(files)}.")


def _print_ports(result: "ExportedCircuit") -> None:
    from lightloom.report.console import print_table, say

    print_table(
        ("port", "direction", "bits", "timing", "meaning"),
        (
            (port.name, port.direction, port.bits, port.timing, port.meaning)
            for port in result.ports
        ),
        align="llrll",
    )
    _close(result.parameters, result.files)
    say("Next: lightloom hardware prove, with the same settings.")


def _print_proofs(result: "CircuitProofs") -> None:
    from lightloom.report.console import print_table

    rows = [
        (claim.name, "proved" if claim.proved else claim.status.upper(), claim.statement)
        for claim in result.properties
    ]
    rows += [
        (cover.name, "reached" if cover.reached else "NOT REACHED", cover.statement)
        for cover in result.covers
    ]
    print_table(("check", "result", "statement"), rows, align="lll")
    _close(result.parameters, result.files)


def _print_parts(result: "FpgaTiming") -> None:
    from lightloom.report.console import print_table, say

    print_table(
        ("part", "Fmax (MHz)", "LUTs", "timing"),
        ((p.device, f"{p.fmax_mhz:.1f}", p.luts, _verdict(p.met)) for p in result.parts),
    )
    _close(result.parameters, [])
    say("Fmax covers paths between registers, and not those to and from pins.")


def _print_corners(corners: list["Corner"]) -> None:
    from lightloom.report.console import print_table

    print_table(
        ("corner", "setup slack (ns)", "hold slack (ns)", "slew violations", "timing"),
        (
            (
                corner.name,
                f"{corner.setup_slack_ns:.2f}",
                f"{corner.hold_slack_ns:.2f}",
                corner.slew_violations,
                _verdict(corner.met),
            )
            for corner in corners
        ),
    )


def _print_gates(result: "AsicTiming") -> None:
    from lightloom.report.console import say

    _print_corners(result.corners)
    _close(result.parameters, result.files)
    say(
        f"{result.cells:,} cells, {result.flip_flops:,} of them flip-flops, "
        f"in {result.area_um2:,.0f} um2. The netlist is "
        f"{'' if result.equivalent else 'NOT '}proved equivalent to the design."
    )
    say("This is pre-layout timing, with an ideal clock and estimated wires. It is no signoff.")


def _print_layout(result: "CircuitLayout") -> None:
    from lightloom.report.console import print_table, say

    rows = (
        (
            check.name,
            check.status if check.status == "passed" else check.status.upper(),
            check.detail,
        )
        for check in result.checks
    )
    print_table(("check", "result", "detail"), rows, align="lll")
    say()
    _print_corners(result.corners)
    _close(result.parameters, result.files)
    say(f"{result.cells:,} cells in {result.width_um:.0f} x {result.height_um:.0f} um.")
    if result.signoff:
        say("This is a block-level signoff: it has no pads, seal ring, density fill or IR drop.")
    elif result.passed:
        say("Every check that ran has passed. Without IHP's deck, this is no signoff.")
