"""The names that the manual shows exist. test_docs.py runs its examples."""

import re
from inspect import get_annotations

import pytest

import lightloom
from lightloom.scenario import Scenario
from tests.release.test_docs import PAGES, name_of
from tests.support import ROOT

REFERENCE = (ROOT / "docs/reference.md").read_text()
TABLE = REFERENCE.partition("## Commands and functions")[2].partition("## Conventions")[0]
ROWS = [
    [re.findall(r"`([^`]+)`", cell) for cell in line.split("|")[1:5]]
    for line in TABLE.splitlines()
    if line.startswith("| `")
]
SETTINGS = {entry.key for entry in Scenario().settings()}


def keys_of(result):
    return {name for base in result.__mro__ for name in [*vars(base), *get_annotations(base)]}


@pytest.mark.parametrize(
    ("commands", "functions", "results", "keys"), ROWS, ids=[" ".join(row[0]) for row in ROWS]
)
def test_a_command_has_the_function_the_result_and_the_keys_shown(
    cli, commands, functions, results, keys
):
    *group, first = commands[0].split()
    for command in (first, *commands[1:]):
        assert cli(*group, command, "--help").status == 0
    assert set(functions + results) <= set(lightloom.__all__)
    assert set(keys) <= {key for name in results for key in keys_of(getattr(lightloom, name))}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_settings_that_a_page_names_exist(page):
    sections = "|".join({key.partition(".")[0] for key in SETTINGS})
    named = set(re.findall(rf"(?:`|--set )((?:{sections})\.[a-z_]+)\b(?![./*-])", page.read_text()))
    files = {name for name in named if name.endswith((".toml", ".csv", ".json", ".py", ".db"))}
    assert named - files <= SETTINGS
