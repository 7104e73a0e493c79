"""Timing at one corner, with the routed wires and the real clock tree."""

import re

from lightloom.hardware.asic import Corner, read_corner
from lightloom.hardware.ports import TOP
from lightloom.hardware.tools import opensta, scratch

_SCRIPT = f"""
read_liberty cells.lib
read_verilog netlist.v
link_design {TOP}
read_sdc constraints.sdc
set_propagated_clock clk
read_spef wires.spef
check_setup -no_clock -no_input_delay -no_output_delay -loops
puts "setup [sta::worst_slack -max]"
puts "hold [sta::worst_slack -min]"
report_check_types -max_transition -all_violators
puts "early pins"
report_checks -path_delay min -format end -slack_max 0 -group_count 100000
"""


def time_layout(
    netlist: str, spef: str, constraints: str, name: str, library: str
) -> tuple[Corner, list[tuple[str, str]]]:
    """Return the corner's slacks, and each pin that misses hold, by cell and name."""
    files = {
        "cells.lib": library,
        "netlist.v": netlist,
        "wires.spef": spef,
        "constraints.sdc": constraints,
    }
    with scratch(files) as folder:
        slacks, _, early = opensta(folder, _SCRIPT, f"the {name} corner").partition("early pins")
    return read_corner(name, slacks), re.findall(r"^(\w+)/(\w+) \(sg13", early, re.MULTILINE)
