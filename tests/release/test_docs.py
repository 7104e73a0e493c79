"""Every command and Python example in the manual is run, page by page and in order.

To keep that quick, the public job traces are cut to their first rows. A fence marked `sh live` gets
a running server. A page's `console` fences are one transcript, in which `$ ` marks a command.
The README's `make` commands are what CI itself runs, and test_install.py covers installing.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from shutil import copytree

import pytest

from tests.support import ROOT, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(sh|python)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A comparison in the manual takes minutes, so here it gets one short seed: two, for a report.
BRIEFLY = """lightloom() {
    local brief=(--seeds 1 --workers 1 --set compare.warmup=6h --set compare.period=1d)
    [[ "$*" != *--report* ]] || brief[1]=2
    [ "$1" = compare ] || brief=()
    command lightloom "$@" "${brief[@]}"
}
"""
BASH = ["bash", "-eo", "pipefail"]
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def name_of(page):
    return str(page.relative_to(ROOT))


def fences(page):
    found = FENCE.findall(page.read_text())
    return [fence for fence in found if not re.match(r"(make|pip|git) ", fence[2])]


def transcript(page):
    return re.findall(r"^\$ (.*)", page.read_text(), re.MULTILINE)


def run(runner, text, folder, environment):
    done = subprocess.run(
        [*runner, "-c", text], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"


def lay_data(source, target):
    (target / "jobs").mkdir(parents=True)
    for folder in source.iterdir():
        if folder.name != "jobs":
            (target / folder.name).symlink_to(folder)
    for trace in (source / "jobs").iterdir():
        if trace.suffix == ".csv":
            with trace.open() as rows:
                (target / "jobs" / trace.name).write_text("".join(islice(rows, 400)))
        else:
            (target / "jobs" / trace.name).symlink_to(trace)


@contextmanager
def live_server(folder, environment):
    environment["LIGHTLOOM_TOKEN"] = "a-token-for-the-manual"
    command = [sys.executable, "-m", "lightloom", "serve", "--racks", "2", "--port", "0"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            environment["LIGHTLOOM_URL"] = server.stdout.readline().split()[-1]
            yield
        finally:
            server.terminate()


@pytest.mark.parametrize("page", [*filter(fences, PAGES)], ids=name_of)
def test_the_commands_of_a_page_run(page, tmp_path, request):
    found = fences(page)
    code = "".join(fence[2] for fence in found)
    copytree(ROOT / "examples", tmp_path / "examples")
    if "data/" in code:
        lay_data(request.getfixturevalue("data"), tmp_path / "data")
    if "hardware asic" in code:
        program("sta")
    environment = ENVIRONMENT.copy()
    live = any("live" in marks for _, marks, _ in found)
    with live_server(tmp_path, environment) if live else nullcontext():
        for language, _, text in found:
            runner, before = ([sys.executable], "") if language == "python" else (BASH, BRIEFLY)
            run(runner, before + text, tmp_path, environment)


@pytest.mark.parametrize("page", [*filter(transcript, PAGES)], ids=name_of)
def test_the_transcript_of_a_page_runs(page, tmp_path):
    program("curl")
    copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".curlrc").write_text("fail-with-body\n")
    script = "trap 'kill $(jobs -p)' EXIT\n"
    for number, line in enumerate(transcript(page)):
        if line.startswith("lightloom serve"):
            port = "" if "--port" in line else "--port 8470"
            line = (
                f"{line.removesuffix('&')} {port} > {number}.out &\n"
                f"until grep -qs Listening {number}.out; do kill -0 $!; sleep 0.1; done"
            )
        script += f"{line}\n"
    for port in ("8470", "8471"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            script = re.sub(rf"\b{port}\b", str(free.getsockname()[1]), script)
    run(BASH, script, tmp_path, ENVIRONMENT | {"CURL_HOME": str(tmp_path)})


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_of_a_page_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
