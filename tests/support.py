"""What tests need from outside the project."""

import os
import shutil
from pathlib import Path

import pytest

from lightloom.fabrics import build_fabric
from lightloom.machine.networks import Switch, Torus, allreduce_s

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
FABRICS = ("switched", "static", "ocs", "photonic")


def unavailable(reason):
    """Skip the test, except in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """Return the path of a system program."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return path or unavailable(f"needs the program {name}")


def geometry_of(spec):
    return build_fabric(spec).geometry


def slowdown(dims, lit, message_bytes=4e9):
    """Of an AllReduce on these lit ports, against one with all six at work."""
    links = Torus(dims, lit, 50e9)
    return allreduce_s(links, message_bytes) / allreduce_s(
        Switch(links.chips, 300e9), message_bytes
    )
