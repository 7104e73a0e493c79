import random

import pytest

from lightloom.control.audit import audit
from lightloom.control.controller import Controller
from lightloom.control.events import (
    Allocate,
    LaserFailed,
    LasersRestocked,
    LaserWorn,
    Release,
    SwapLaser,
    Unwired,
    Wired,
)
from lightloom.control.lasers import PoolRecord
from lightloom.control.snapshot import SavedCluster, SliceRecord
from lightloom.errors import InputError
from lightloom.fabrics import build_fabric
from lightloom.machine.spec import ClusterSpec

SPEC = ClusterSpec("photonic", racks=1)
POOL = "r0.s0"


def cluster(spares=1):
    """Each pool has 8 channels, 2 for each chip."""
    return Controller(SPEC, build_fabric(SPEC).laser_pools(8, spares))


def run(controller, name, chips, servers=(0,)):
    changes = controller.handle(Allocate(name, controller.request_for(chips), "", servers)).changes
    return changes and controller.handle(Wired(name, 1)).changes[0][1]


def moves(decision):
    return [(at.channel, at.old, at.new, [u.name for u in at.users]) for at in decision.channels]


def test_a_failed_lasers_channel_moves_to_a_spare_laser_and_its_slice_stays():
    controller = cluster()
    run(controller, "train", 4)
    decision = controller.handle(LaserFailed(POOL, 3))
    assert (moves(decision), decision.changes) == ([(3, 3, 8, ["train"])], ())
    assert controller.lasers.record(POOL).feeding == (0, 1, 2, 8, 4, 5, 6, 7)
    assert not controller.handle(LaserFailed(POOL, 3)).channels


def test_with_no_spare_laser_left_a_chip_is_down_until_the_restock():
    controller = cluster()
    train = run(controller, "train", 4)
    assert not controller.handle(LaserFailed(POOL, 8)).channels
    decision = controller.handle(LaserFailed(POOL, 3))
    assert moves(decision) == [(3, 3, None, ["train"])]
    assert decision.changes == (("repaired", train),)
    assert 1 not in train.placement.chips()
    controller.handle(Release("train"))
    controller.handle(Unwired("train", train.generation))
    assert not run(controller, "next", 4)
    assert moves(controller.handle(LasersRestocked(POOL, (8,)))) == [(3, None, 8, [])]
    assert run(controller, "next", 4)


@pytest.mark.parametrize("ends", [False, True])
def test_a_worn_laser_waits_for_its_slices_checkpoint_or_end(ends):
    controller = cluster()
    run(controller, "train", 4)
    assert not controller.handle(LaserWorn(POOL, 5)).channels
    assert controller.lasers.due() == [(POOL, 5, 5)]
    if ends:
        controller.handle(Release("train"))
    decision = controller.handle(Unwired("train", 2) if ends else SwapLaser(POOL, 5))
    assert moves(decision) == [(5, 5, 8, [] if ends else ["train"])]
    assert decision.channels[0].planned
    assert not controller.lasers.due()
    assert not controller.handle(LaserFailed(POOL, 5)).channels


@pytest.mark.parametrize("spares", [0, 1, 3])
def test_channels_are_dark_only_for_failures_beyond_the_spare_lasers_through_restarts(spares):
    draw, controller, failed = random.Random(spares), cluster(spares), set()
    run(controller, "train", 2)
    for _ in range(150):
        laser = draw.randrange(8 + spares)
        kind = draw.choice([LaserFailed, LaserWorn, SwapLaser, LasersRestocked, LasersRestocked])
        event = kind(POOL, (laser,) if kind is LasersRestocked else laser)
        failed |= {laser} if kind is LaserFailed else set()
        failed -= {laser} if kind is LasersRestocked else set()
        restored, slices = cluster(spares), [*map(SliceRecord.of, controller.slices.values())]
        restored.restore(SavedCluster(slices, pools=dict(controller.lasers.changed)))
        assert moves(restored.handle(event)) == moves(controller.handle(event))
        assert restored.state.blocked_chips == controller.state.blocked_chips
        feeding = controller.lasers.record(POOL).feeding
        lit = [at for at in feeding if at is not None]
        assert len(set(lit) - failed) == len(lit) == 8 - max(len(failed) - spares, 0)
        dark_chips = {channel // 2 for channel, at in enumerate(feeding) if at is None}
        assert controller.state.blocked_chips == [sum(1 << chip for chip in dark_chips)]
        assert not audit(controller)


def test_a_pool_or_a_laser_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match=r"like r0\.s0"):
        cluster().handle(LaserFailed("r9.s0", 0))
    with pytest.raises(InputError, match="use 0 to 8"):
        cluster().handle(LaserFailed(POOL, 9))
    with pytest.raises(InputError, match="settings that it was made with"):
        cluster().restore(SavedCluster(pools={POOL: PoolRecord((0, 1))}))
