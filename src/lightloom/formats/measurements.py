"""A file of measurements: nccl-tests' output, or a table of training runs. Content decides."""

from collections.abc import Mapping

from lightloom.errors import InputError
from lightloom.formats.nccl_tests import NcclOutput, is_nccl_tests, read_nccl_tests
from lightloom.formats.runs import RunTable, runs_from
from lightloom.formats.sources import open_sheets
from lightloom.formats.table import ReadOptions, Source
from lightloom.machine.chips import Chip


def read_measurements(
    source: Source, options: ReadOptions, chips: Mapping[str, Chip], ranks: int | None
) -> NcclOutput | RunTable:
    """`chips` are the user's own, and `ranks` those of a test that does not list them."""
    sheets = open_sheets(source, options.decimal, is_nccl_tests)
    if not sheets[0].separator and sheets[0].text:
        return read_nccl_tests(sheets[0].text, sheets[0].name, ranks)
    table = runs_from(sheets, options, chips)
    if not any(run.step_s for run in table.runs):
        raise InputError(f"{sheets[0].name} has no run with a step_s: add that column")
    return table
