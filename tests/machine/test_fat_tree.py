"""Counts against the closed forms of Al-Fares and others (SIGCOMM 2008)."""

import pytest

from lightloom.machine.fat_tree import FatTree


@pytest.mark.parametrize("k", [4, 8, 48, 64])
def test_three_full_tiers_have_five_quarters_k_squared_switches(k):
    tree = FatTree(k**3 // 4, k)
    assert tree.switches == [k * k // 2, k * k // 2, k * k // 4]
    assert tree.links == 3 * k**3 // 4


@pytest.mark.parametrize("k", [4, 32, 64])
def test_two_full_tiers_have_k_leaves_and_half_as_many_spines(k):
    tree = FatTree(k * k // 2, k)
    assert (tree.switches, tree.links) == ([k, k // 2], k * k)


def test_four_full_tiers_have_seven_eighths_k_cubed_switches():
    tree = FatTree(2 * 4**4, 8)
    assert (sum(tree.switches), tree.links) == (7 * 8**3 // 8, 4 * 2 * 4**4)


def test_three_to_one_gives_a_leaf_48_nics_and_16_uplinks():
    tree = FatTree(48 * 64, 64, oversubscription=3)
    assert (tree.switches, tree.links) == ([64, 16], 48 * 64 + 16 * 64)


@pytest.mark.parametrize(
    ("gpus", "switches", "cables"),
    [(512, [16, 8], 1_024), (4_096, [128, 128, 64], 12_288), (16_384, [512, 512, 256], 49_152)],
)
def test_joined_rails_have_the_switches_and_cables_of_a_superpod(gpus, switches, cables):
    tree = FatTree(gpus, 64, rails=8)
    assert (tree.switches, tree.links) == (switches, cables)
    assert all(len({nic % 8 for nic in leaf}) == 1 for leaf in tree.leaves())


def test_small_rails_share_a_switch():
    assert (FatTree(64, 64, rails=8).switches, FatTree(64, 64, rails=8).links) == ([1], 64)


@pytest.mark.parametrize("ends", [8, 200, 4_104, 32_832])
@pytest.mark.parametrize(("radix", "ratio", "rails"), [(64, 1, 1), (33, 2.5, 4), (4, 100, 8)])
def test_every_nic_has_one_leaf_and_every_link_has_its_ports(ends, radix, ratio, rails):
    tree = FatTree(ends, radix, ratio, rails)
    assert sorted(nic for leaf in tree.leaves() for nic in leaf) == list(range(ends))
    assert max(map(len, tree.leaves())) <= radix and len(tree.leaves()) == tree.switches[0]
    assert sum(tree.switches) * radix >= 2 * tree.links - ends
