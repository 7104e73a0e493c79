"""Mapping the circuit to SG13G2 cells, checking the netlist, and timing it before layout."""

import json
import re
from dataclasses import dataclass

from lightloom.hardware.cells import buffer_fanout, wire_load
from lightloom.hardware.export import render
from lightloom.hardware.parameters import Parameters
from lightloom.hardware.ports import TOP
from lightloom.hardware.tools import opensta, scratch, yosys

_EQUIVALENCE_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Netlist:
    """The circuit as standard cells. The area is theirs alone, with no clock tree or wiring."""

    verilog: str
    cells: int
    flip_flops: int
    area_um2: float
    json: str
    """The same netlist in Yosys's JSON."""


@dataclass(frozen=True, slots=True)
class Corner:
    """The worst slacks at one corner. Those of reset's release are counted in them."""

    name: str
    setup_slack_ns: float
    hold_slack_ns: float
    slew_violations: int
    met: bool


def map_to_cells(design: str, library: str) -> Netlist:
    """Synthesise `design` against one Liberty library, which should be the slow corner."""
    files = {
        "design.v": design,
        "cells.lib": library,
        "abc.constraints": "set_driving_cell sg13g2_buf_1\nset_load 20\n",
        # The default script's area passes turn adders into ripple chains, which costs 4 ns.
        "map.abc": "strash; &get -n; &dch; &nf; &put; buffer; upsize; dnsize\n",
    }
    with scratch(files) as folder:
        yosys(
            folder,
            f"""
            read_liberty -lib cells.lib
            read_verilog design.v
            synth -top {TOP} -noabc
            dfflibmap -liberty cells.lib -dont_use sg13g2_sdf*
            opt_merge
            abc -liberty cells.lib -constr abc.constraints -script map.abc -dont_use sg13g2_dly*
            hilomap -hicell sg13g2_tiehi L_HI -locell sg13g2_tielo L_LO
            splitnets; opt_clean -purge
            write_json mapped.json
            """,
        )
        buffered = buffer_fanout((folder / "mapped.json").read_text(encoding="utf-8"))
        (folder / "buffered.json").write_text(buffered, encoding="utf-8")
        yosys(
            folder,
            f"""
            read_json buffered.json
            hierarchy -top {TOP}
            opt_clean -purge; insbuf -buf sg13g2_buf_1 A X
            check -assert -mapped
            tee -q -o area.json stat -json -liberty cells.lib
            write_verilog -noattr -noexpr -simple-lhs netlist.v
            write_json netlist.json
            """,
        )
        # A signed port means nothing in a netlist, and not every reader of netlists takes one.
        verilog = (folder / "netlist.v").read_text(encoding="utf-8").replace(" signed ", " ")
        totals = json.loads((folder / "area.json").read_text(encoding="utf-8"))["design"]
        document = (folder / "netlist.json").read_text(encoding="utf-8")
    counts = totals["num_cells_by_type"]
    flip_flops = sum(count for cell, count in counts.items() if cell.startswith("sg13g2_df"))
    return Netlist(verilog, sum(counts.values()), flip_flops, totals["area"], document)


def equivalent(design: str, netlist: str, library: str) -> bool:
    """Return whether ABC proves that the two give the same outputs for ever, from reset on."""
    # Each flip-flop is made to reset to zero and to start there. Its reset becomes a multiplexer.
    to_aiger = f"""
        hierarchy -top {TOP}; proc; flatten; techmap; opt_clean
        dfflegalize -cell $_DFF_PP0_ 01; setundef -zero -init
        async2sync; techmap; dffunmap; aigmap; opt_clean -purge
        write_aiger -symbols"""
    files = {
        "design.v": design,
        "netlist.v": netlist,
        "cells.lib": library,
        "compare.abc": f"dsec -T {_EQUIVALENCE_SECONDS} design.aig netlist.aig\n"
        "write_status verdict.txt\n",
        "carrier.v": "module carrier(input a, b, output y); assign y = a & b; endmodule\n",
    }
    with scratch(files) as folder:
        # YoWASP's ABC is reached only through the `abc` pass, which runs only if there is logic.
        yosys(
            folder,
            f"""
            read_verilog design.v
            {to_aiger} design.aig
            design -reset
            read_liberty -ignore_miss_func cells.lib
            read_verilog netlist.v
            {to_aiger} netlist.aig
            design -reset
            read_verilog carrier.v; techmap; abc -script compare.abc
            """,
        )
        return (folder / "verdict.txt").read_text(encoding="utf-8").startswith("snl_UNSAT")


def time_corner(netlist: Netlist, parameters: Parameters, name: str, library: str) -> Corner:
    """Time `netlist` with an ideal clock.

    Setup is timed with the library's wire-load model for a block of this area, which OpenSTA does
    not choose by itself. Wires only help hold, so that is timed without them.
    """
    script = f"""
        read_liberty cells.lib
        read_verilog netlist.v
        link_design {TOP}
        read_sdc constraints.sdc
        check_setup -no_clock -no_input_delay -no_output_delay -loops
        set_wire_load_model -name {wire_load(library, netlist.area_um2)}
        puts "setup [sta::worst_slack -max]"
        report_check_types -max_transition -all_violators
        set_wire_load_model -name Zero
        puts "hold [sta::worst_slack -min]"
    """
    files = {
        "cells.lib": library,
        "netlist.v": netlist.verilog,
        "constraints.sdc": render("constraints.sdc", parameters),
    }
    with scratch(files) as folder:
        return read_corner(name, opensta(folder, script, f"the {name} corner"))


def read_corner(name: str, log: str) -> Corner:
    """Read a log that has a `setup` line, a `hold` line, and the pins whose slew is too slow."""
    slacks = dict(re.findall(r"^(setup|hold) (\S+)$", log, re.MULTILINE))
    setup, hold = float(slacks["setup"]), float(slacks["hold"])
    violations = log.count("(VIOLATED)")
    return Corner(name, setup, hold, violations, min(setup, hold) >= 0 and not violations)
