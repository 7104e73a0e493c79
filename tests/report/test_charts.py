"""The chart files, and the commands that write them on a login node."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest

from tests.support import ROOT

EXAMPLES = ROOT / "examples"
POOL = ("--channels", 32, "--p", 0.05, "--rho", 0.15, "--target", 0.99)
LOG = (EXAMPLES / "laser_failures.csv", "--fleet", EXAMPLES / "laser_fleet.csv", "--window", "30d")
PLAN = ("schedule", "plan", EXAMPLES / "demand.csv", "--rate", 50, "--delay", "10ms")
SWEEP = ("sweep", "--racks", 1, "--fabric", "ocs", "--set", "synthetic.jobs=20")
COMPARE = ("compare", "--seeds", 2, "--chips", 128, "--design", "static", "--design", "ocs")
SIGNATURES = {".png": b"\x89PNG", ".pdf": b"%PDF", ".svg": b"<?xml"}


def on_a_login_node(folder, *words):
    """Run with 4 GB of address space, and a home folder in which nothing can be made."""
    (folder / "home").touch()
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("XDG", "MPL"))}
    limited = ["bash", "-c", 'ulimit -v 4000000 && exec "$@"', "bash"]
    done = subprocess.run(
        [*limited, sys.executable, "-m", "lightloom", *map(str, words)],
        env=kept | {"HOME": str(folder / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def texts(chart):
    return [text.text for text in ElementTree.parse(chart).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    ("words", "suffix"),
    [
        (("lasers", "size", *POOL), ".pdf"),
        (("lasers", "fit", *LOG), ".png"),
        (("lasers", "cost", *POOL, "--spare-price", 1000, "--halving-price", 4000), ".svg"),
        (("ring", "replay", EXAMPLES / "chip_temperature.csv"), ".png"),
        (PLAN, ".svg"),
    ],
)
def test_a_login_node_draws_the_same_chart_byte_for_byte(cli, tmp_path, words, suffix):
    here, there = tmp_path / f"here{suffix}", tmp_path / f"there{suffix}"
    assert cli(*words, "--chart", here).status == 0
    on_a_login_node(tmp_path, *words, "--chart", there)
    assert there.read_bytes().startswith(SIGNATURES[suffix])
    assert there.read_bytes() == here.read_bytes()


def test_a_login_node_sweeps_on_the_default_workers(tmp_path):
    on_a_login_node(tmp_path, *SWEEP, "--vary", "jobs.profile=share,llm", "--out", tmp_path / "out")
    assert {"jobs.profile", "share", "llm", "goodput"} <= set(texts(tmp_path / "out/chart.svg"))


@pytest.mark.parametrize("workers", [(), ("--workers", 1)])
def test_a_login_node_compares(tmp_path, workers):
    brief = ("--set", "compare.warmup=1d", "--set", "compare.period=2d")
    assert "ocs" in on_a_login_node(tmp_path, *COMPARE, *brief, *workers)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "drawn"),
    [
        (r"$\frac$ & <b>", r"$\frac$ & <b>"),
        ("机架", "机架"),
        ("a\x07b", "a b"),
        ("x" * 500 + "7", "x" * 19 + "…" + "x" * 19 + "7"),
    ],
    ids=["markup", "beyond the font", "control character", "long"],
)
def test_a_name_is_drawn_as_text(cli, tmp_path, name, drawn):
    matrix, chart = tmp_path / "demand.csv", tmp_path / "chart.svg"
    matrix.write_text(f",{name},b\n{name},0,5\nb,5,0\n")
    assert cli("schedule", "plan", matrix, "--rate", 1, "--delay", 1, "--chart", chart).status == 0
    assert drawn in texts(chart)


def test_the_users_matplotlib_settings_neither_act_nor_change(cli, tmp_path):
    assert cli(*PLAN, "--chart", tmp_path / "plain.svg").status == 0
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert cli(*PLAN, "--chart", tmp_path / "theirs.svg").status == 0
        assert matplotlib.rcParams["font.size"] == 30
    assert (tmp_path / "theirs.svg").read_bytes() == (tmp_path / "plain.svg").read_bytes()
