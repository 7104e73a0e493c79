"""A guess that several designs share is right or wrong for them all."""

import os
import threading

import pytest

import lightloom
from lightloom.errors import InputError

QUICK = {"compare.warmup": "2d", "compare.period": "10d"}
JOBS = {"submit": [0] * 3, "duration": [86_400] * 3, "chips": [8, 16, 64]}
TWINS = {"compare.designs": [{"name": "twin", "base": "hgx-b200", "costs.w_per_gbps": 0.05}]}


def compared(settings, **options):
    given = {"designs": "hgx-b200,twin,gb200-nvl72", "recorded_on": "hgx-h100", "jobs": JOBS}
    given |= {"chips": 144, "faults": "none", "seeds": 2, "workers": 1} | options
    return lightloom.compare(settings=QUICK | TWINS | settings, **given)


@pytest.mark.parametrize("profile", ["share", "llm"])
def test_no_condition_parts_two_offers_of_one_machine(profile):
    # The twin differs only by hungrier switches, so no guess lets it win.
    conditions = compared({"jobs.profile": profile}).conditions
    assert "twin" not in {each.then for each in conditions}
    named = {each.setting.rpartition(":")[0] for each in conditions}
    assert "hgx-b200,twin" in named
    assert not named & {"hgx-b200", "twin"}


def test_a_shared_condition_gives_its_answer_when_it_is_set():
    conditions = compared({}).conditions
    shared = [each for each in conditions if each.setting.startswith("hgx-b200,twin:")]
    assert shared
    for condition in shared:
        key, _, value = condition.set.partition("=")
        assert compared({key: value}).best == condition.then


def test_one_setting_for_two_designs_is_one_for_each():
    together = compared({"HGX-B200, twin:costs.chip_usd": 20_000}, seeds=1)
    apart = compared({"hgx-b200:costs.chip_usd": 20_000, "twin:costs.chip_usd": 20_000}, seeds=1)
    assert [each.usd for each in together.designs] == [each.usd for each in apart.designs]
    assert together.designs[1].usd < compared({}, seeds=1).designs[1].usd


def test_a_misspelt_name_among_several_is_refused():
    with pytest.raises(InputError, match="is for twim, and the designs are"):
        compared({"hgx-b200,twim:costs.chip_usd": 20_000})


def test_under_a_budget_jobs_from_a_pipe_give_the_conditions_that_a_table_does(tmp_path):
    os.mkfifo(pipe := tmp_path / "jobs.csv")

    def write_once():
        pipe.write_text("submit,duration,chips\n0,86400,8\n0,86400,16\n0,86400,64\n")
        pipe.unlink()

    threading.Thread(target=write_once, daemon=True).start()
    piped, given = (compared({}, jobs=jobs, chips=None, budget="8M") for jobs in (pipe, JOBS))
    assert piped.conditions == given.conditions != []
