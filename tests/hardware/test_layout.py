"""The flow runs once, on a small circuit. Faults are then planted in copies of its files."""

import contextlib
import dataclasses
import io
import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import klayout.db as db
import klayout.rdb as rdb
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lightloom.cli.main import main
from lightloom.errors import LightloomError
from lightloom.hardware import asic, closure
from lightloom.hardware.cells import read_libraries
from lightloom.hardware.export import verilog
from lightloom.hardware.layout import repair
from lightloom.hardware.layout.masks import stream
from lightloom.hardware.parameters import choose_parameters
from lightloom.hardware.pdk import read_kit
from lightloom.hardware.ports import TOP
from lightloom.hardware.signoff.design import read_design
from lightloom.hardware.signoff.parasitics import write_spef
from lightloom.hardware.signoff.rules import check_rules, run_deck
from lightloom.hardware.signoff.timing import time_layout
from lightloom.hardware.signoff.transistors import matches_netlist
from lightloom.hardware.signoff.verdict import judge
from lightloom.hardware.signoff.wiring import check_wiring
from tests.hardware.circuits import BARE, flags
from tests.support import program


@pytest.fixture(scope="module")
def kit(data):
    return read_kit(data / "sg13g2")


@pytest.fixture(scope="module")
def libraries(data):
    return read_libraries(data / "sg13g2")


@pytest.fixture(scope="module")
def block(tools, data, tmp_path_factory):
    """The command's answer and files. It is left to find its own hold faults, and to mend them."""
    for name in ("graywolf", "qrouter", "sta"):
        program(name)
    out = tmp_path_factory.mktemp("layout") / "my block"
    words = ["hardware", "layout", "--pdk", data / "sg13g2", "--out", out, *flags(BARE), "--json"]
    verdicts = []

    def watched(*arguments):
        verdicts.append(judge(*arguments))
        return verdicts[-1]

    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.redirect_stdout(io.StringIO()) as printed,
        pytest.raises(SystemExit) as stop,
    ):
        patch.setattr(repair, "_HOLD_MARGIN_NS", -0.25)
        patch.setattr(closure, "judge", watched)
        main([str(word) for word in words])
    answer = json.loads(printed.getvalue())
    return SimpleNamespace(
        status=stop.value.code,
        answer=answer,
        verdicts=verdicts,
        out=out,
        gds=Path(answer["gds"]).read_bytes(),
        placed=(out / f"{TOP}.def").read_text(),
        **{kind: (out / f"netlist.{kind}").read_text() for kind in ("v", "sdc", "spef")},
    )


@pytest.fixture
def design(block, kit):
    return read_design(block.v, block.placed, block.gds, kit.macros)


def draw(design, layer, *boxes):
    for box in boxes:
        design.layout.cell(TOP).shapes(design.layout.layer(layer, 0)).insert(box)


def longest_wire(design, level, nets):
    wires = (
        (net, db.Box(*start[1:], *end[1:]))
        for net in nets
        for start, end in design.links[net]
        if start[0] == end[0] == level
    )
    return max(wires, key=lambda wire: wire[1].perimeter())


def test_the_block_passes_every_check_that_needs_no_deck(block):
    answer = block.answer

    assert (block.status, answer["passed"], answer["signoff"]) == (0, True, False)
    assert (answer["open_nets"], answer["drc_violations"], answer["lvs_match"]) == (0, 0, True)
    assert {check["name"]: check["status"] for check in answer["checks"]} == {
        "nets": "passed",
        "rules": "passed",
        "deck": "skipped",
        "antennas": "passed",
        "lvs": "passed",
        "equivalence": "passed",
        "timing": "passed",
    }
    slow, typical, fast = answer["corners"]
    assert 0 <= slow["setup_slack_ns"] < typical["setup_slack_ns"] < fast["setup_slack_ns"] < 10
    assert all(corner["hold_slack_ns"] >= 0 for corner in answer["corners"])


def test_hold_that_is_missed_after_routing_is_mended(block):
    first, *_, last = block.verdicts

    assert first.early_pins
    assert min(corner.hold_slack_ns for corner in first.corners) < 0
    assert not last.early_pins


def test_the_gds_has_one_top_cell_whose_rows_are_filled(block, design, kit):
    (top,) = design.layout.top_cells()
    sites = [int(count) for count in re.findall(r"^ROW .* DO (\d+)", block.placed, re.MULTILINE)]
    kinds = [each.cell.name for each in top.each_inst() if each.cell.name in kit.macros]

    assert top.name == TOP
    assert top.dbbox().width() == pytest.approx(block.answer["width_um"])
    assert sum(kit.macros[kind].width_nm for kind in kinds) == 480 * sum(sites)
    assert sum("fill" not in kind for kind in kinds) == block.answer["cells"]
    assert (block.out / f"{TOP}.png").read_bytes().startswith(b"\x89PNG")


def test_every_flip_flop_is_equally_deep_in_the_clock_tree(design):
    cells = design.instances.values()
    source = {cell.nets["X"]: cell.nets["A"] for cell in cells if "_buf_" in cell.kind}

    def depth(net):
        return 0 if net == "clk" else 1 + depth(source[net])

    clocks = [cell.nets["CLK"] for cell in cells if "CLK" in cell.nets]
    # Eight loads to a buffer: 65 to 512 flip-flops need three levels.
    assert 64 < len(clocks) <= 512
    assert set(map(depth, clocks)) == {3}


def test_no_wire_strays_into_the_margin_that_the_ports_cross(design):
    inside = design.layout.cell(TOP).bbox().enlarged(-2 * 480, -2 * 540)

    for net, links in design.links.items():
        outside = {node for link in links for node in link if not inside.contains(*node[1:])}
        assert len(outside) == (net in design.ports), net


def test_each_planted_breach_is_named_by_its_rule(design, kit):
    # Left of the block, each far from the others. The kit asks for 0.20 um of width, 0.21 um of
    # space, 0.144 um2 of area, vias of 0.19 um, and 0.05 um of metal past two sides of a via.
    draw(design, 10, db.Box(-2000, 0, -1800, 2000), db.Box(-1595, 0, -1395, 2000))
    draw(design, 10, db.Box(-2000, 5000, -1800, 7000), db.Box(-1590, 5000, -1390, 7000))
    draw(design, 30, db.Box(-2000, 10_000, -1805, 12_000))
    draw(design, 50, db.Box(-2000, 15_000, -1800, 15_700))
    draw(design, 66, db.Box(-2000, 20_000, -1810, 20_190), db.Box(-2000, 25_000, -1800, 25_200))
    draw(design, 50, db.Box(-2000, 19_000, -1700, 21_000), db.Box(-3000, 24_000, -1000, 26_000))
    draw(design, 67, db.Box(-2010, 19_990, -1000, 21_000), db.Box(-3000, 24_000, -1000, 26_000))

    assert check_rules(design, kit.rules) == dict.fromkeys(
        ["M2.b", "M3.a", "M4.d", "V4.a", "V4.c", "M5.c1"], 1
    )


def test_a_cut_wire_is_an_open_net_and_no_match(design, kit):
    net, wire = longest_wire(design, 2, design.links)
    shapes = design.layout.cell(TOP).shapes(design.layout.layer(30, 0))
    cut = db.Region(shapes) - db.Region(db.Box(wire.center(), wire.center()).enlarged(300, 150))
    shapes.clear()
    shapes.insert(cut)

    assert check_wiring(design, kit.rules).open_nets == [net]
    assert not matches_netlist(design, kit.spice)


def test_two_ports_joined_by_metal_are_shorted(design, kit):
    lowest = sorted((x, net) for net, (level, x, y) in design.ports.items() if y == 1080)
    (left, one), (right, other) = lowest[:2]
    draw(design, 10, db.Box(left, 0, right, 200))

    assert check_wiring(design, kit.rules).shorted_nets == sorted([one, other])
    assert not matches_netlist(design, kit.spice)


@pytest.mark.parametrize("swapped", ["a gate's pins", "two ports"])
def test_swapped_pins_are_no_match(block, kit, swapped):
    if swapped == "two ports":
        netlist = re.sub(r"\(reactive\[([01])\]", lambda m: f"(reactive[{1 - int(m[1])}]", block.v)
    else:
        # The logic stays the same: only the order of two transistors in series differs.
        nand = r"(sg13g2_nand2_1 \w+ \()\.A(\S+) \.B"
        netlist = re.sub(nand, r"\1.B\2 .A", block.v, count=1)

    assert netlist != block.v
    assert not matches_netlist(read_design(netlist, block.placed, block.gds, kit.macros), kit.spice)


def test_a_rail_cut_off_from_the_power_grid_is_no_match(block, kit):
    placed = re.sub(r"NEW Metal3 0 \( \d+ 7560 \) Via3_YY", "", block.placed)

    assert not matches_netlist(
        read_design(block.v, placed, stream(placed, kit), kit.macros), kit.spice
    )


def test_a_large_plate_on_a_bare_gate_is_an_antenna(design, kit):
    gates = {
        net: (name, pin)
        for name, cell in design.instances.items()
        for pin, net in cell.nets.items()
        if name.startswith("hold") and net in design.ports
    }
    diodes = {cell.nets["A"] for cell in design.instances.values() if "antenna" in cell.kind}
    net = next(net for net in gates if net not in diodes and design.ports[net][2] == 1080)
    _, x, _ = design.ports[net]
    # Up from the port to 100 um2 of Metal5, on a gate of under 0.5 um2. The ratio may be 200.
    draw(design, 10, db.Box(x - 100, -1000, x + 100, 100))
    for layer in (29, 30, 49, 50, 66):
        draw(design, layer, db.Box(x - 100, -1000, x + 100, -800))
    draw(design, 67, db.Box(x, -10_800, x + 10_000, -800))

    assert check_wiring(design, kit.rules).antennas == [gates[net]]


def test_a_wire_made_too_slow_misses_setup(block, design, libraries):
    net = next(cell.nets["D"] for cell in design.instances.values() if "CLK" in cell.nets)
    entry = re.search(rf"\*D_NET {net} .*?\*END", block.spef, re.DOTALL)[0]
    head, resistors = entry.split("*RES")
    slow = head + "*RES" + re.sub(r" [\d.]+$", " 1e7", resistors, flags=re.MULTILINE)

    corner, _ = time_layout(
        block.v, block.spef.replace(entry, slow), block.sdc, "slow", libraries["slow"]
    )

    assert corner.setup_slack_ns < 0
    assert not corner.met


def test_one_wrong_gate_after_layout_breaks_equivalence(block, libraries):
    netlist = block.v.replace("sg13g2_nand2_1", "sg13g2_nor2_1", 1)

    assert not asic.equivalent(verilog(choose_parameters(BARE)), netlist, libraries["slow"])


def test_the_parasitics_join_all_the_pins_of_every_net(block, design):
    entries = re.findall(r"\*D_NET (\S+) (.*?)\*RES\n(.*?)\*END", block.spef, re.DOTALL)

    assert [net for net, _, _ in entries] == list(design.links)
    for net, head, resistors in entries:
        pairs = [line.split()[1:3] for line in resistors.splitlines()]
        names, ends = np.unique(pairs, return_inverse=True)
        graph = coo_array((np.ones(len(pairs)), ends.reshape(-1, 2).T), shape=(len(names),) * 2)
        assert connected_components(graph, directed=False)[0] == 1, net
        assert set(re.findall(r"\*[IP] (\S+)", head)) <= set(names), net


def test_two_parallel_wires_get_the_values_of_the_kits_table(design, kit):
    links = {net: [((2, 0, y), (2, 100_000, y))] for net, y in (("a", 5400), ("b", 6440))}
    pair = dataclasses.replace(design, instances={}, ports={}, straps=[], links=links)

    spef = write_spef(pair, kit)

    # Metal 3 over 1, in pF/um: coupling and ground at a gap of 0.84 um, then the free side.
    expected_pf = 100 * (9.5149e-05 + 1.46883e-05 + 6.00376e-05)
    totals = [float(total) for total in re.findall(r"D_NET \w (\S+)", spef)]
    assert totals == pytest.approx([expected_pf] * 2, rel=0.03)
    assert float(re.search(r"a:1 a:2 (\S+)", spef)[1]) == pytest.approx(44.44, abs=0.01)


def test_a_net_left_unrouted_is_reported_and_exits_with_1(
    cli, block, data, kit, libraries, tmp_path, monkeypatch
):
    # As the router leaves a net that it gave up on: with the stubs of its pins, and no more.
    entry = re.search(r"- n\d+ [^;]*Via2[^;]*;", block.placed)[0]
    stubs = re.findall(r"Metal2 \( \d+ \d+ \) \( \* \d+ \)\s+NEW Metal1 .*Via1_\w+", entry)
    bare = f"{entry.partition('ROUTED')[0]}ROUTED {' NEW '.join(stubs)} ;"
    placed = block.placed.replace(entry, bare)
    broken = read_design(block.v, placed, stream(placed, kit), kit.macros)
    attempt = closure.Attempt(placed, broken, judge(broken, kit, libraries, block.sdc), 1, 1)
    monkeypatch.setattr(closure, "close", lambda *_: attempt)
    monkeypatch.setattr(asic, "map_to_cells", lambda *_: SimpleNamespace(json=""))

    outcome = cli("hardware", "layout", "--pdk", data / "sg13g2", "--out", tmp_path, *flags(BARE))

    assert outcome.status == 1
    assert re.search(rf"nets +FAILED +{entry.split()[1]} is open", outcome.out)
    assert "these checks failed: nets, lvs" in outcome.err
    assert (tmp_path / f"{TOP}.def").read_text() == placed


@pytest.fixture
def klayout(tmp_path, monkeypatch):
    """Put a stand-in on the PATH, which reports two breaches of M2.b and then says `last`."""
    report = rdb.ReportDatabase("main")
    cell, breached = report.create_cell(TOP), report.create_category("M2.b")
    report.create_category("M2.a")
    for _ in range(2):
        report.create_item(cell, breached)
    report.save(str(tmp_path / "found.lyrdb"))

    def install(version, last):
        (tmp_path / "klayout").write_text(
            f'#!/bin/sh\n[ "$2" = -v ] && echo KLayout {version} && exit\n'
            f"{shutil.which('cp')} '{tmp_path}/found.lyrdb' report.lyrdb\necho \"{last}\"\n"
        )
        (tmp_path / "klayout").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return install


def test_the_decks_breaches_are_counted_by_rule(design, klayout):
    klayout("0.30.0", "KLayout DRC run for tables 'main' completed in 1.0 seconds")

    assert run_deck(design, Path("ihp-sg13g2.drc")) == {"M2.b": 2}


@pytest.mark.parametrize(
    ("version", "cause"), [("0.28.5", "0.28.5 is too old"), ("0.30.0", "did not run to its end")]
)
def test_a_deck_that_cannot_run_gives_a_reason_and_no_count(design, klayout, version, cause):
    klayout(version, "Executing rule M2.b")

    with pytest.raises(LightloomError, match=cause):
        run_deck(design, Path("ihp-sg13g2.drc"))
