"""Output that cannot be written is an error in one line."""

import os
import resource
import subprocess
import sys

import pytest

EXPORT = ["export", "slurm", "--racks", "64"]


def run(words, stdout, before=None, **environment):
    done = subprocess.run(
        [sys.executable, "-m", "lightloom", *map(str, words)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment,
        preexec_fn=before,
        check=False,
    )
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("warning:")]
    assert (done.returncode, line[:44]) == (1, "lightloom: standard output cannot be written")
    return line


@pytest.mark.parametrize(("words", "unbuffered"), [(EXPORT, "1"), (EXPORT, ""), (["--help"], "1")])
def test_a_file_that_fills_up_part_way_is_an_error(tmp_path, words, unbuffered):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with (tmp_path / "out").open("w") as file:
        assert "too large" in run(words, file, little_room, PYTHONUNBUFFERED=unbuffered)


def test_a_closed_output_is_an_error():
    assert "closed" in run(EXPORT, None, lambda: os.close(1))


def test_a_reader_that_leaves_early_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        words = [sys.executable, "-m", "lightloom", "schedule", "presets"]
        done = subprocess.run(words, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_letter_that_the_locale_lacks_is_an_error_that_names_the_remedy(saved):
    words = ["telemetry", "read", saved("host,bias\nnœud,7\n")]
    assert "PYTHONIOENCODING=utf-8" in run(words, subprocess.DEVNULL, PYTHONIOENCODING="ascii")
