import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings

from lightloom.cli.main import main
from tests.support import SHARED, unavailable

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Test processes already fill the cores; threads inside each would only fight over them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of public traces, which is kept beside the project and not in it."""
    if not (SHARED / "data").is_dir():
        unavailable("needs the public data in ../shared/data")
    return SHARED / "data"


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `lightloom` in this process."""

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time of day, and workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
