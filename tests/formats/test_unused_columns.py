import pytest

import lightloom

PLAIN = {"submit": [0], "duration": [10], "chips": [4]}


def warnings(extra, **options):
    return lightloom.simulate(jobs=PLAIN | extra, racks=1, fabrics="ocs", **options).warnings


@pytest.mark.parametrize(
    ("heading", "cell", "words"),
    [
        ("Num GPUs", 8, "'chips' gives the chips"),
        ("run_time (h)", 2, "'duration' gives the duration"),
        ("comm_fraction", 0.5, "--column comm_share="),
        ("CommPct", 50, "--column comm_share="),
        ("comm_shar", 0.5, "--column comm_share="),
        ("tpu_shape", "2x2x1", "--column shape="),
        ("Priority", 3, "first come"),
        ("preemptible", "yes", "queue.order=priority"),
    ],
)
def test_a_column_that_could_count_and_does_not_gets_a_warning(heading, cell, words):
    (warning,) = warnings({heading: [cell]})
    assert repr(heading) in warning
    assert words in warning


def test_shapes_that_scaling_drops_get_a_warning():
    assert not warnings({"shape": ["2x2x1"]})
    assert "--size-scale" in warnings({"shape": ["2x2x1"]}, size_scale=2)[0]


def test_other_columns_and_chosen_ones_get_none():
    assert not warnings({"comment": ["a"], "command": ["b"], "user": ["c"], "share": [1]})
    assert not warnings({"comm_fraction": [0.5]}, columns={"comm_share": "comm_fraction"})
