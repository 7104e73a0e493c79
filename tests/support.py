"""What tests need from outside the project."""

import os
import shutil
from pathlib import Path

import pytest

from lightloom.fabrics import build_fabric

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
