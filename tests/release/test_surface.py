import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import lightloom
from tests.support import ROOT


def test_the_version_is_that_of_the_package(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    outcome = cli("--version")
    assert (outcome.status, outcome.out) == (0, f"lightloom {version}\n")


def test_type_checkers_see_the_same_names_as_programs():
    tree = ast.parse(Path(lightloom.__file__).read_text())
    typed = [node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname]
    assert sorted(typed) == lightloom.__all__


def test_importing_the_package_and_asking_for_help_load_nothing_heavy():
    script = "import sys, lightloom.cli.main as cli; cli.build(None); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert not {b"numpy", b"scipy", b"pydantic", b"matplotlib"} & set(loaded.stdout.split())
