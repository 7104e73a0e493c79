"""Long histories on full racks, where slices break, narrow and compete for what comes free."""

from collections import Counter
from dataclasses import replace

import pytest

from lightloom.control import events
from lightloom.control.snapshot import SavedCluster, SliceRecord
from lightloom.machine.spec import ClusterSpec
from tests.control.histories import SMALL_RACKS, history, verdicts
from tests.slices.cluster import Cluster, actions


def test_the_exact_program_finds_no_wiring_for_a_slice_that_is_broken():
    found = sum((verdicts(spec, seed, 150) for spec in SMALL_RACKS for seed in range(3)), Counter())
    assert set(found) == {"too few servers", "proved impossible"}


def records(cluster):
    return {name: SliceRecord.of(each) for name, each in sorted(cluster.slices.items())}


@pytest.mark.parametrize(
    "spec", [*SMALL_RACKS, ClusterSpec(racks=2, spare_fibers=1)], ids=lambda spec: ""
)
def test_a_restored_controller_decides_as_one_that_ran_on(spec):
    for seed in range(2):
        restored = None
        for step, (event, live) in enumerate(history(spec, seed, 120)):
            if restored:
                restored.send(event)
                assert records(restored) == records(live)
            if step % 23 == seed:
                restored = Cluster.of(spec)
                restored.restore(SavedCluster(list(records(live).values()), live.outages.faults))


@pytest.mark.parametrize("spec", SMALL_RACKS, ids=lambda spec: "")
def test_trying_only_what_freed_hardware_can_help_leaves_no_slice_that_could_be_helped(spec):
    for seed in range(2):
        for _, cluster in history(replace(spec, racks=3), seed, 150):
            assert actions(cluster.handle(events.Retry())) == []
