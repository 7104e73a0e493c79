import csv

import pytest

from lightloom.errors import InputError
from lightloom.scenario import Scenario
from lightloom.studies.cost import bill_of, price
from lightloom.studies.designs import as_compared, choose_designs


def design(name, chips=4_096, **settings):
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    return choose_designs(as_compared(Scenario().changed(changes), False), [name], chips)[0]


def counts(chosen):
    found = {}
    for line in bill_of(chosen.scenario, chosen.fabric):
        found[line.setting] = found.get(line.setting, 0) + line.count
    return found


def test_the_built_in_designs_are_the_six_of_the_interface():
    names = [each.name for each in choose_designs(Scenario(), [], None)]
    assert names == ["switched", "static", "ocs", "photonic", "hgx8", "nvl72"]


def test_a_full_fat_tree_of_three_tiers_by_hand():
    # With k = 16: k^3 / 4 NICs, 5 k^2 / 4 switches and 3 k^3 / 4 links.
    chosen = design("hgx8", 1_024, domains__radix=16, domains__rails=1, domains__scale_out_gbps=400)
    assert counts(chosen) == {
        "costs.chip_usd": 1_024,
        "costs.board_switch_usd": 1_024,
        "costs.nic_usd": 1_024,
        "costs.transceiver_usd": 2 * 3_072,
        "costs.fiber_usd": 3_072,
        "costs.packet_port_usd": 320 * 16,
    }
    usd = 1_024 * (15_000 + 800 + 1_499) + 3_072 * (2 * 659 + 50) + 320 * 16 * 1_090
    assert price(chosen.scenario, chosen.fabric).usd == usd


def test_tpu_v4_has_6144_switch_ports_and_a_spare_server_is_paid_for():
    assert counts(design("ocs"))["costs.switch_port_usd"] == 48 * 128
    assert counts(design("photonic")) == {
        "costs.chip_usd": 64 * 68,
        "costs.fiber_usd": 64 * (128 + 64),
        "costs.switch_port_usd": 48 * 128,
        "costs.transceiver_usd": round(0.05 * 64 * 17),
        "lasers.spare_usd": 64 * 4,
        "costs.interposer_usd": 64 * 17,
        "": 64 * 17 * (32 + 4),
    }


def test_a_single_domain_or_pod_buys_no_packet_network():
    assert "costs.nic_usd" not in counts(design("nvl72", 72)) | counts(design("ocs"))


@pytest.mark.parametrize("name", ["static", "ocs", "photonic"])
def test_32768_chips_are_pods_of_tpu_v4s_size_with_a_nic_for_each_server(name):
    chosen = design(name, 32_768)
    cluster = chosen.scenario.cluster
    assert (cluster.pods, cluster.racks, chosen.chips) == (8, 64, 32_768)
    assert counts(chosen)["costs.nic_usd"] == chosen.build().geometry.servers


def test_without_spanning_it_is_one_pod():
    assert design("ocs", 32_768, jobs__span_pods=False).scenario.cluster.racks == 512


@pytest.mark.parametrize(("asked", "chips"), [(1, 72), (720, 720), (721, 792), (32_768, 32_832)])
def test_nvl72_has_the_fewest_racks_that_hold_the_chips(asked, chips):
    assert design("nvl72", asked).chips == chips


def test_default_prices_are_the_published_ones(data):
    with (data / "measured/prices.csv").open() as file:
        rows = {
            (row["component"].removesuffix(" (estimate)"), row["gbps"]): row["value"]
            for row in csv.DictReader(file)
        }
    parts = {"nic": "NIC", "transceiver": "transceiver", "packet_port": "electrical switch port"}
    for gbps in ("100", "200", "400", "800"):
        chosen = design("hgx8", domains__scale_out_gbps=gbps)
        lines = {line.setting: line for line in bill_of(chosen.scenario, chosen.fabric)}
        for key, component in parts.items():
            line = lines[f"costs.{key}_usd"]
            assert (line.usd_each, line.placeholder) == (float(rows[component, gbps]), False)
    (port,) = (at for at in bill_of(Scenario(), "ocs") if at.setting == "costs.switch_port_usd")
    assert port.usd_each == float(rows["OCS port", ""]) + float(rows["transceiver", "400"])


def test_a_price_is_a_placeholder_unless_it_is_published_or_the_users_own():
    def placeholders(**settings):
        chosen = design("nvl72", **settings)
        return {at.setting for at in bill_of(chosen.scenario, chosen.fabric) if at.placeholder}

    assumed = {"costs.chip_usd", "costs.rack_switch_usd", "costs.fiber_usd"}
    assert placeholders() == placeholders(costs__chip_usd=15_000) == assumed
    assert placeholders(costs__chip_usd=20_000) == assumed - {"costs.chip_usd"}
    odd = placeholders(domains__scale_out_gbps=300, costs__nic_usd=900)
    assert odd == assumed | {"costs.transceiver_usd", "costs.packet_port_usd"}


def test_a_stored_design_keeps_a_name_that_has_since_been_built_in():
    declared = Scenario().changed({"compare.designs": [{"name": "hgx8", "base": "switched"}]})
    assert choose_designs(declared, ["hgx8"], None)[0].fabric == "switched"


def test_a_cluster_past_the_limit_is_refused():
    with pytest.raises(InputError, match="--chips: past the limit"):
        design("hgx8", 10**9)
