"""Reading the output of nccl-tests."""

import re

import pytest

from lightloom.errors import InputError
from lightloom.formats.nccl_tests import is_nccl_tests, read_nccl_tests
from tests.formats.nccl_output import FORMS, SIZES, printed

CLEAN = printed(16, 300)
TIMES_S = pytest.approx([30e-6 + size * 1.875 / 300e9 for size in SIZES], rel=1e-3)
INFO = "gpu-07.site:4411:4420 [3] NCCL INFO Channel 00/0 : 3[3] -> 4[4] via P2P/IPC\n"


def read(text, chips=None):
    assert is_nccl_tests(text)
    return read_nccl_tests(text, "out.txt", chips)


def each_line(prefix):
    return "".join(prefix + line for line in CLEAN.splitlines(keepends=True))


@pytest.mark.parametrize(
    "text",
    [
        *(printed(16, 300, form=form) for form in FORMS),
        each_line("[1,0]<stdout>:"),
        each_line("[mpirun-n0-77@1,0]<stdout>: "),
        each_line("  0: "),
        each_line("2025-03-04T10:11:12.123456Z "),
        each_line(INFO),
        CLEAN.replace("sum -1", f"sum -1{INFO}{INFO}"),
        each_line("[1,0]<stdout>:").replace("sum -1", "sum -1\n[1,0]<stdout>:"),
        CLEAN.replace("  0\n", f"  0{INFO}\n"),
        CLEAN.replace("  0\n", "  0  2025-03-04 10:11:12\n"),
        "# Collective test starting: all_reduce_perf_mpi\n" + CLEAN,
        CLEAN.replace("sum -1", "avg -1").replace("float", "bfloat16"),
        CLEAN.replace("bandwidth : 99", "bandwidth : 99 FAILED"),
        printed(16, 300, form="2017").replace("res\n", "res\n# (B) (elements) (ms)\n"),
    ],
    ids=range(len(FORMS) + 13),
)
def test_every_form_gives_the_same_times_out_of_place(text):
    found = read(text)
    (test,) = found.tests
    assert (test.chips, test.hosts, [size for size, _ in test.times_s]) == (16, 2, SIZES)
    assert [seconds for _, seconds in test.times_s] == TIMES_S
    assert (found.warnings, any(found.skipped.values())) == ([], False)


def test_several_runs_keep_their_own_ranks_and_other_collectives_are_counted():
    gather = printed(8, 300, factor=7 / 8, operation="none -1")
    found = read(printed(8, 400) + gather + CLEAN + printed(32, 300, listed=False))
    assert [(test.chips, test.hosts) for test in found.tests] == [(8, 1), (16, 2), (32, 0)]
    assert found.skipped["rows of another collective"] == len(SIZES)


def test_ranks_that_are_not_listed_come_from_the_bandwidths_or_else_from_the_option():
    assert read(printed(24, 300, listed=False)).tests[0].chips == 24
    many = printed(1024, 300, listed=False)
    assert read(many, 1024).tests[0].chips == 1024
    with pytest.raises(InputError, match="--chips"):
        read(many)
    with pytest.raises(InputError, match="among 64 ranks"):
        read(printed(8, 300, listed=False), 64)


def test_a_split_test_is_of_its_first_group():
    text = printed(32, 45, factor=1.5)
    text = re.sub(r"Rank +(\d+) Group  0", lambda at: f"Rank {at[1]} Group {int(at[1]) % 8}", text)
    (test,) = read(text).tests
    assert (test.chips, test.hosts) == (4, 4)


def test_a_row_that_was_cut_short_is_counted():
    found = read(CLEAN[: CLEAN.rindex("sum -1") + 12])
    assert (len(found.tests[0].times_s), found.skipped["rows with no times"]) == (len(SIZES) - 1, 1)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (printed(8, 300, factor=7 / 8), "another collective"),
        (printed(8, 300, factor=7 / 8, listed=False), "another collective"),
        (printed(8, 300, factor=7 / 8, form="2019", operation=""), "another collective"),
        (printed(8, 300, factor=1), "another collective"),
        (printed(2, 300, factor=1, operation="sum 0"), "another collective"),
        (printed(2, 300, factor=1, operation="none 0"), "another collective"),
        ("# Collective test starting: sendrecv_perf\n" + printed(2, 300), "sendrecv"),
        (CLEAN.replace("(us)", "(ms)"), "another unit"),
        (CLEAN.replace("(us)", "(ticks)"), "no unit"),
        (CLEAN.replace(" time ", " cputime "), "-C"),
        (printed(8, 300, sizes=[]), "no row"),
        (printed(8, 300, sizes=[0]), "no row"),
        (INFO, "no row"),
        (CLEAN.replace("0 OK", "3 FAILED"), "wrong values"),
        (CLEAN.replace("  0\n", "  1.2e+06\n", 1), "wrong values"),
        (re.sub(r"#  Rank 1.*\n", "", CLEAN), "among 10 ranks"),
    ],
    ids=range(16),
)
def test_what_is_no_sound_all_reduce_is_refused_with_the_cause(text, named):
    with pytest.raises(InputError, match=named):
        read(text)


@pytest.mark.parametrize(
    ("name", "ranks", "hosts", "rows", "last"),
    [
        ("a100_1node_old", 8, 1, 32, (2**33, 0.063896)),
        ("a100_2nodes_mpirun_tags", 16, 2, 30, (2**32, 0.183834)),
        ("h100_1node", 8, 1, 32, (2**34, 0.062648)),
    ],
)
def test_published_output_is_read_whole(data, name, ranks, hosts, rows, last):
    (test,) = read((data / f"measured/nccl-tests/{name}.txt").read_text()).tests
    assert (test.chips, test.hosts, len(test.times_s)) == (ranks, hosts, rows)
    assert test.times_s[-1] == pytest.approx(last)
