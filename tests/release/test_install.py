"""The base install, outside the checkout, as a stranger would get it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, program, unavailable

# With PYTHONPATH, the checkout could stand in for what was installed.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
# The two installs differ only in which files they hold, so slow tests of other things run once.
wheel_only = pytest.mark.parametrize("installed", ["wheel"], indirect=True)


def run(*words, **options):
    command = [*map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, **options)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    uv = shutil.which("uv") or shutil.which(ROOT / ".tools/bin/uv") or unavailable("needs uv")
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        run(uv, "build", "--wheel", "--out-dir", folder, ROOT, check=True)
        [source] = folder.glob("*.whl")
    else:
        program("git")
        if not (ROOT / ".git").exists():
            unavailable("needs a git checkout")
        source = f"git+{ROOT.as_uri()}"
    run(uv, "venv", "--python", sys.executable, "env", cwd=folder, check=True)
    run(uv, "pip", "install", "--python", "env", source, cwd=folder, check=True)
    return lambda words: run(folder / "env/bin/lightloom", *words.split(), cwd=folder)


def test_the_main_job_runs_on_every_core_with_no_extra(installed):
    done = installed(
        "compare --design ocs --design hgx-h100 --chips 128 --seeds 2 --workers 2 "
        "--set synthetic.median_duration=2d --report compare.html --json"
    )
    assert done.returncode == 0, done.stderr
    assert all(each["capacity_chips"]["mean"] > 0 for each in json.loads(done.stdout)["designs"])


def test_a_replay_writes_its_report(installed):
    done = installed("simulate --racks 2 --set synthetic.jobs=100 --report report.html --json")
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["runs"]) == 4


@wheel_only
def test_a_sweep_draws_its_chart(installed):
    done = installed(
        "sweep --racks 1 --set synthetic.jobs=20 --vary jobs.comm_share=0.1,0.3 --workers 1 "
        "--out drawn --json"
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["chart"] == "drawn/chart.svg"


@wheel_only
def test_the_papers_are_reproduced(installed):
    done = installed("reproduce --json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["claims"][0]["ours"] == pytest.approx(86.3111, abs=1e-4)


@wheel_only
@pytest.mark.parametrize(
    ("words", "extra"),
    [
        ("serve", "server"),
        ("hardware prove", "hardware"),
        ("hardware export --out circuit", "hardware"),
        ("sweep --vary cluster.racks=1,2 --scheduler tcp://127.0.0.1:1 --out study", "cluster"),
    ],
)
def test_a_missing_extra_is_named(installed, words, extra):
    done = installed(words)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"lightloom[{extra}]" in done.stderr
    assert "Traceback" not in done.stderr
