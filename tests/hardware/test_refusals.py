import re
import shutil
import subprocess
import sys
from codecs import BOM_UTF8

import pytest

from lightloom.hardware.cells import read_libraries
from lightloom.hardware.parameters import choose_parameters
from lightloom.hardware.pdk import read_kit


@pytest.mark.parametrize(
    ("clock_mhz", "timeout", "timeout_cycles", "hold_cycles"),
    [
        (100, "20us", 2_000, 100),
        (50, 20e-6, 1_000, 50),
        (33.33, "20us", 666, 34),
        (110, "0.3us", 33, 110),
    ],
)
def test_the_timeout_rounds_down_and_the_hold_rounds_up(
    clock_mhz, timeout, timeout_cycles, hold_cycles
):
    parameters = choose_parameters({"clock_mhz": clock_mhz, "timeout": timeout})

    assert (parameters.timeout_cycles, parameters.hold_cycles) == (timeout_cycles, hold_cycles)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--clock-mhz", "nan"], "clock_mhz"),
        (["--clock-mhz", "-5"], "clock_mhz"),
        (["--timeout", "20"], "such as 20us"),
        (["--timeout", "50ns"], "10 to"),
        (["--timeout", "soon"], "timeout"),
        (["--set", "width=8"], "actuator_bits"),
        (["--set", "loss_bits=1e9"], "from 4 to 20"),
        (["--set", "slew=1.5"], "whole number"),
        (["--set", "credit=inf"], "credit"),
        (["--set", "epsilon=0.01"], "0.0078125"),
        (["--set", "memory=30"], "power of two"),
        (["--set", "lowest=900", "--set", "highest=800"], "lowest"),
        (["--set", "leave_confidence=200"], "leave_confidence"),
        (["--out", "no/such/folder"], "does not exist"),
    ],
)
def test_a_bad_option_gets_one_line_and_writes_nothing(cli, tmp_path, monkeypatch, words, named):
    monkeypatch.chdir(tmp_path)

    outcome = cli("hardware", "export", *words)

    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert named in outcome.err
    assert not list(tmp_path.iterdir())


def test_the_libraries_are_found_from_the_top_of_the_pdk(data, tmp_path):
    shutil.copytree(data / "sg13g2", tmp_path / "ihp-sg13g2/libs.ref/sg13g2_stdcell/lib")

    assert read_libraries(tmp_path) == read_libraries(data / "sg13g2")
    assert read_libraries(tmp_path / "ihp-sg13g2") == read_libraries(data / "sg13g2")


def test_a_missing_or_cut_library_is_named(cli, data, tmp_path):
    name = "sg13g2_stdcell_slow_1p08V_125C.lib"
    missing = cli("hardware", "asic", "--pdk", tmp_path)
    (tmp_path / name).write_bytes((data / "sg13g2" / name).read_bytes()[:1_000_000])
    cut = cli("hardware", "asic", "--pdk", tmp_path)

    assert (missing.status, cut.status) == (2, 2)
    assert f"has no {name}" in missing.err
    assert f"{name} is not the whole library" in cut.err


def test_without_opensta_the_command_says_where_to_get_it(cli, data, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    outcome = cli("hardware", "asic", "--pdk", data / "sg13g2")

    assert outcome.status == 1
    assert "apt-get install opensta" in outcome.err


def test_without_the_extra_the_command_says_what_to_install():
    script = (
        "import sys; sys.modules['amaranth'] = None; from lightloom.cli.main import main; main()"
    )

    done = subprocess.run(
        [sys.executable, "-c", script, "hardware", "prove"], capture_output=True, text=True
    )

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "lightloom[hardware]" in done.stderr


def test_without_the_placer_and_the_router_layout_says_where_to_get_them(
    cli, data, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))

    outcome = cli("hardware", "layout", "--pdk", data / "sg13g2", "--out", tmp_path / "block")

    assert outcome.status == 1
    assert "apt-get install graywolf qrouter opensta" in outcome.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name",
    [
        "sg13g2_stdcell.gds",
        "sg13g2_stdcell.lef",
        "sg13g2_stdcell.spice",
        "sg13g2_tech.lef",
        "sg13g2.map",
        "sg13g2_rules.json",
        "ihp-sg13g2.nom.magic.rules",
    ],
)
def test_a_missing_or_cut_file_of_the_kit_is_named(cli, data, tmp_path, name):
    for file in (data / "sg13g2").iterdir():
        if file.name != name:
            (tmp_path / file.name).symlink_to(file)
    words = ("hardware", "layout", "--pdk", tmp_path, "--out", tmp_path / "block")
    missing = cli(*words)
    whole = (data / "sg13g2" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 9 // 10])
    cut = cli(*words)

    assert (missing.status, cut.status) == (2, 2)
    assert f"has no {name}" in missing.err
    assert f"{name} is not the whole file" in cut.err


def test_a_rule_that_nothing_could_break_is_refused(cli, data, tmp_path):
    shutil.copytree(data / "sg13g2", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    tmp_path.chmod(0o700)
    rules = tmp_path / "sg13g2_rules.json"
    rules.write_text(re.sub(r'"Ant_b": *[\d.]+', '"Ant_b": NaN', rules.read_text()))

    outcome = cli("hardware", "layout", "--pdk", tmp_path, "--out", tmp_path / "block")

    assert outcome.status == 2
    assert "Ant_b" in outcome.err


def test_a_kit_saved_on_windows_reads_the_same(data, tmp_path):
    for file in (data / "sg13g2").iterdir():
        content = file.read_bytes()
        saved = content if file.suffix == ".gds" else BOM_UTF8 + content.replace(b"\n", b"\r\n")
        (tmp_path / file.name).write_bytes(saved)

    assert read_kit(tmp_path) == read_kit(data / "sg13g2")


def test_layout_keeps_an_earlier_result_without_force(cli, data, tmp_path):
    (tmp_path / "lightloom_fallback.gds").write_text("mine")

    outcome = cli("hardware", "layout", "--pdk", data / "sg13g2", "--out", tmp_path)

    assert (outcome.status, (tmp_path / "lightloom_fallback.gds").read_text()) == (2, "mine")
    assert "--force" in outcome.err
