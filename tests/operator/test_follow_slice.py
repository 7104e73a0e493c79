import json
import subprocess
import sys

from tests.server.support import until
from tests.support import ROOT


def test_the_example_restarts_a_job_on_the_chips_of_each_generation(live, tmp_path):
    server = live()
    before = server.create("train", "2x2x2")
    job = '[ -e first ] && exec cp "$SLICE_FILE" second; cp "$SLICE_FILE" first; exec sleep 99'
    command = [sys.executable, ROOT / "examples/follow_slice.py", "train", "sh", "-c", job]
    with subprocess.Popen(command, cwd=tmp_path) as follower:
        try:
            until(lambda: (tmp_path / "first").exists() and (tmp_path / "first").read_text())
            server.put(f"/v1/faults/{before['chips'][0]['host']}")
            assert follower.wait(60) == 0
        finally:
            follower.kill()
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("first", "second"))
    assert first["chips"] == before["chips"] != second["chips"] == server.slice("train")["chips"]


def test_stopping_the_example_stops_its_job(live, tmp_path):
    live().create("train", "2x2x2")
    job = "trap 'touch stopped; exit' TERM; touch began; for _ in $(seq 600); do sleep 0.1; done"
    command = [sys.executable, ROOT / "examples/follow_slice.py", "train", "sh", "-c", job]
    with subprocess.Popen(command, cwd=tmp_path) as follower:
        try:
            until((tmp_path / "began").exists)
        finally:
            follower.terminate()
    assert (tmp_path / "stopped").exists()


def test_the_example_lets_a_job_save_its_work_before_an_announced_move(live, tmp_path):
    server = live()
    server.create("train", "2x2x1", servers=["r0.s0"], notice="1h")
    save = "touch saving; until [ -e go ]; do sleep 0.1; done; exit"
    work = "touch began; for _ in $(seq 600); do sleep 0.1; done"
    job = f"[ -e began ] && exec cp \"$SLICE_FILE\" second; trap '{save}' TERM; {work}"
    command = [sys.executable, ROOT / "examples/follow_slice.py", "train", "sh", "-c", job]
    with subprocess.Popen(command, cwd=tmp_path) as follower:
        try:
            until((tmp_path / "began").exists)
            server.put("/v1/drains/r0.s0")
            until((tmp_path / "saving").exists)
            assert server.slice("train")["generation"] == 1
        finally:
            (tmp_path / "go").touch()
        try:
            assert follower.wait(60) == 0
        finally:
            follower.kill()
    assert json.loads((tmp_path / "second").read_text())["generation"] == 2
