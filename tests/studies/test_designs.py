"""Layouts and products: their sizes, parts and prices, and the unit of their work."""

import csv
import shutil
from collections import Counter

import pytest

import lightloom
from lightloom.errors import InputError
from lightloom.machine.catalogue import read_catalogue
from lightloom.scenario import products
from lightloom.scenario.training import OwnChip
from lightloom.units import DAY_S

ONE_JOB = {"submit": [0], "duration": [1_000], "chips": [1]}


def design(name, chips=4_096, **settings):
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    return lightloom.list_designs(designs=name, chips=chips, settings=changes).designs[0]


def counts(chosen):
    found = Counter()
    for part in chosen.parts:
        found[part.kind] += part.count
    return found


def part(chosen, kind):
    return next(each for each in chosen.parts if each.kind == kind)


def test_the_designs_are_the_six_layouts_and_the_six_products(cli):
    listed = cli("designs", "--json").json["designs"]
    layouts = [each["name"] for each in listed if not each["product"]]
    assert layouts == ["switched", "static", "ocs", "photonic", "hgx8", "nvl72"]
    assert {each["name"] for each in listed if each["product"]} == {
        *("hgx-a100", "hgx-h100", "hgx-h200", "hgx-b200", "gb200-nvl72", "gb300-nvl72")
    }
    assert all(part["source"] for each in listed for part in each["parts"])
    assert "MixNet" in cli("designs", "hgx-h100", "--chips", 512).out


@pytest.mark.parametrize("name", ["hgx-h100", "hgx-b200", "hgx8"])
@pytest.mark.parametrize(
    ("gpus", "switches", "cables"),
    [(512, 24, 1_024), (4_096, 320, 12_288), (16_384, 1_280, 49_152)],
)
def test_switches_and_cables_are_those_of_a_superpod(name, gpus, switches, cables):
    found = counts(design(name, gpus, **{f"{name}:domains__scale_out_gbps": 400}))
    assert (found["packet_switch"], found["cable"], found["nic"]) == (switches, cables, gpus)


def test_a_full_fat_tree_of_three_tiers_by_hand():
    # With k = 16: k^3 / 4 NICs, 5 k^2 / 4 switches and 3 k^3 / 4 links.
    chosen = design("hgx8", 1_024, domains__radix=16, domains__scale_out_gbps=400)
    usd = 1_024 * (15_000 + 800 + 1_499) + 3_072 * (2 * 659 + 50) + 320 * 16 * 1_090
    assert chosen.usd == usd


def test_tpu_v4_has_48_switches_and_a_spare_server_is_paid_for():
    assert counts(design("photonic")) == {
        "chip": 64 * 68,
        "cable": 64 * (128 + 64),
        "circuit_switch": 48,
        "circuit_port": 48 * 128,
        "transceiver": 48 * 128,
        "standby_module": round(0.05 * 64 * 17),
        "spare_laser": 64 * 17 * 4,
        "interposer": 64 * 17,
    }


def test_a_single_domain_or_pod_buys_no_packet_network():
    assert "nic" not in counts(design("nvl72", 72)) + counts(design("ocs"))


@pytest.mark.parametrize("name", ["static", "ocs"])
def test_32768_chips_are_pods_of_tpu_v4s_size_with_a_nic_for_each_server(name):
    assert counts(design(name, 32_768))["nic"] == 32_768 / 4


def test_without_spanning_it_is_one_pod():
    assert counts(design("ocs", 32_768))["circuit_switch"] == 8 * 48
    assert counts(design("ocs", 32_768, jobs__span_pods=False))["circuit_switch"] == 48


@pytest.mark.parametrize(
    ("name", "asked", "chips"),
    [
        *(("hgx8", 96, 96), ("hgx-h100", 97, 104), ("ocs", 96, 128)),
        *(("nvl72", 1, 72), ("gb200-nvl72", 721, 792), ("nvl72", 32_768, 32_832)),
    ],
)
def test_each_design_is_bought_in_its_own_unit(name, asked, chips):
    assert design(name, asked).chips == chips


def test_default_prices_are_the_published_ones(data):
    with (data / "measured/prices.csv").open() as file:
        rows = {
            (row["component"].removesuffix(" (estimate)"), row["gbps"]): float(row["value"])
            for row in csv.DictReader(file)
        }
    parts = {"nic": "NIC", "transceiver": "transceiver", "packet_switch": "electrical switch port"}
    for gbps in ("100", "200", "400", "800"):
        chosen = design("hgx8", domains__scale_out_gbps=gbps)
        for kind, component in parts.items():
            found = part(chosen, kind)
            assert (found.price.value, found.placeholder) == (rows[component, gbps], False)
    port_usd = rows["OCS port", ""] + rows["transceiver", "400"]
    assert part(design("ocs"), "circuit_switch").usd == 128 * port_usd


@pytest.mark.parametrize(
    ("name", "product", "chips"), [("hgx-h100", "HGX H100", 8), ("gb200-nvl72", "GB200 NVL72", 72)]
)
def test_a_products_chips_and_nics_add_up_to_the_published_server(data, name, product, chips):
    with (data / "measured/products.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["product"] == product]
    first = {row["quantity"]: float(row["value"]) for row in reversed(rows)}
    chip, nic = (part(design(name), kind) for kind in ("chip", "nic"))
    assert chips * (chip.usd + nic.usd) == pytest.approx(first["buy"])
    assert chips * (chip.watts + nic.watts) == pytest.approx(first["system_power"])


def test_a_price_is_a_placeholder_unless_it_is_published_or_the_users_own():
    def placeholders(name="nvl72", **settings):
        return {each.kind for each in design(name, **settings).parts if each.placeholder}

    assumed = {"chip", "rack_switch", "cable"}
    assert placeholders() == assumed
    assert placeholders(costs__chip_usd=15_000) == assumed - {"chip"}
    odd = placeholders(domains__scale_out_gbps=300, costs__nic_usd=900)
    assert odd == assumed | {"transceiver", "packet_switch"}
    assert (placeholders("hgx-h100"), placeholders("hgx-b200")) == ({"cable"}, {"cable", "chip"})


def test_a_chip_brings_its_bandwidth_price_and_watts():
    a100, h100 = design("hgx8"), design("hgx8", training__chip="H100")
    assert part(h100, "chip").usd > part(a100, "chip").usd
    assert part(h100, "chip").watts > part(a100, "chip").watts
    assert "400 Gb/s" in part(h100, "nic").item
    # A design with a chip of its own does not take the price of the others'.
    own = lightloom.list_designs(
        designs="ocs,hgx8", settings={"costs.chip_usd": 1, "hgx8:training.chip": "H100"}
    )
    assert [part(each, "chip").usd for each in own.designs] == [1, part(h100, "chip").usd]
    job = {"submit": [0], "duration": [1_000], "chips": [8], "comm_share": [0.9999]}
    settings = {"training.chip": "H100"}
    (run,) = lightloom.simulate(
        jobs=job, designs="hgx8", recorded_on="A100", settings=settings
    ).runs
    assert run.makespan_s == pytest.approx(1_000 * 300 / 450, rel=1e-3)


def test_settings_for_layouts_leave_a_product_alone():
    settings = {"costs.chip_usd": 1, "domains.scale_out_gbps": 100, "training.chip": "TPU-v4"}
    _, product = lightloom.list_designs(designs="hgx8,hgx-h100", settings=settings).designs
    assert product == lightloom.list_designs(designs="hgx-h100").designs[0]


def test_a_job_with_no_model_speeds_up_with_the_chip_and_the_answer_names_the_unit(cli, tmp_path):
    options = {"designs": "hgx-h100,hgx-b200,hgx-a100", "recorded_on": "hgx-h100", "chips": 8}
    answer = lightloom.simulate(jobs=ONE_JOB, **options)
    h100, b200, a100 = (1_000 / run.makespan_s for run in answer.runs)
    assert (h100, answer.recorded_on, answer.recorded_chip) == (1, "hgx-h100", "H100")
    # No more than their peaks allow.
    assert 1.5 < b200 < 7_700 / 3_350 and 312 / 989 < a100 < 2_039 / 3_350
    assert [run.goodput for run in answer.runs] == pytest.approx([1] * 3)


def test_b200s_at_48000_dollars_beat_h100s_at_30000():
    prices = {"hgx-h100:costs.chip_usd": 30_000, "hgx-b200:costs.chip_usd": 48_000}
    options = {"designs": "hgx-h100,hgx-b200", "chips": 64, "seeds": 2, "workers": 1}
    jobs = ONE_JOB | {"duration": [DAY_S]}
    with pytest.raises(InputError, match="--recorded-on"):
        lightloom.compare(jobs=jobs, **options)
    answer = lightloom.compare(
        jobs=jobs, recorded_on="hgx-h100", faults="none", settings=prices, **options
    )
    h100, b200 = (each.capacity_chips.mean for each in answer.designs)
    assert h100 == pytest.approx(64) and b200 > 1.6 * 64
    assert answer.verdict.startswith("Buy hgx-b200") and "of hgx-h100" in answer.verdict


def test_slower_ports_lose_capacity():
    jobs = {"submit": [0], "duration": [DAY_S], "chips": [64]}
    options = {"designs": "ocs", "chips": 128, "faults": "none", "seeds": 1, "workers": 1}
    (ocs,) = lightloom.compare(
        jobs=jobs, settings={"network.port_bytes_per_s": 5e9}, **options
    ).designs
    assert ocs.capacity_chips.mean == pytest.approx(128 / (0.7 + 0.3 * 10), rel=1e-2)


OWN_PRODUCT = """
summary = "servers of 4 of our own chips"
usd = { value = 90_000, low = 80_000, high = 120_000, source = "a quote" }
watts = 4_000

[domains]
chips = 4
server_chips = 4

[training]
chip = "x1"

[[training.chips]]
name = "x1"
like = "H100"
bf16_tflops = 1_978
memory_gb = 80
memory_gb_per_s = 6_700
scale_up_gb_per_s = 450
"""


def test_a_new_product_is_one_file_and_no_code(cli, tmp_path, monkeypatch):
    folder = shutil.copytree(products.PRODUCTS, tmp_path / "products")
    (folder / "x1-quad.toml").write_text(OWN_PRODUCT)
    own = design(str(folder / "x1-quad.toml"), 10)
    assert (own.name, own.product, own.chip, own.chips) == ("x1-quad", True, "x1", 12)
    assert 4 * (part(own, "chip").usd + part(own, "nic").usd) == 90_000
    monkeypatch.setattr(products, "PRODUCTS", folder)
    assert "x1-quad" in cli("designs").out
    answer = lightloom.compare(
        jobs=ONE_JOB,
        designs="x1-quad,hgx-h100",
        recorded_on="hgx-h100",
        chips=16,
        faults="none",
        seeds=2,
        workers=1,
    )
    assert answer.verdict.startswith("Buy x1-quad")
    assert 1.7 * 16 < answer.designs[0].capacity_chips.mean <= 2 * 16


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("watts = 4_000", "", "watts"),
        ("low = 80_000", "low = 95_000", "usd"),
        ("watts = 4_000", "version = 2", "is a scenario"),
        ("watts = 4_000", 'watts = "4 kW"', "watts: write a number without quotes"),
        ("low = 80_000", "min = 80_000", "{ value = 9, low = 8, high = 11 }"),
        ("server_chips", "server_chip", "did you mean"),
        ("chips = 4\nserver", "server", "how many chips `usd` and `watts` are for"),
        ('chip = "x1"', "", "which chip it has"),
        ("[domains]", "[domains", "not a product in TOML"),
        ("watts = 4_000", "watts = 4", "exceed their NICs"),
    ],
)
def test_a_bad_product_is_refused_in_one_line(cli, tmp_path, old, new, named):
    (tmp_path / "x.toml").write_text(OWN_PRODUCT.replace(old, new))
    outcome = cli("designs", tmp_path / "x.toml")
    assert (outcome.status, outcome.err.count("\n"), named in outcome.err) == (2, 1, True)


@pytest.mark.parametrize(
    ("usd", "low", "high"),
    [("{ value = 9, low = 8, high = 12 }", 8, 12), ("{ value = 9, high = 12 }", 9, 12)],
)
def test_a_users_own_range_needs_no_source(tmp_path, usd, low, high):
    rest = OWN_PRODUCT[OWN_PRODUCT.index("watts") :]
    (tmp_path / "x.toml").write_text(f"usd = {usd}\n{rest}")
    found = products.read_product(tmp_path / "x.toml").usd
    assert (found.value, found.low, found.high, found.source) == (9, low, high, "yours")


@pytest.mark.parametrize(
    ("file", "name"), [("Our Quote (2).toml", "our-quote-2"), ("Société.TOML", "societe")]
)
def test_a_quote_may_have_any_name_that_people_give_files(tmp_path, file, name):
    (tmp_path / file).write_text(OWN_PRODUCT)
    assert design(str(tmp_path / file), 4).name == name


def test_the_catalogues_chips_have_the_form_of_a_users_own():
    for entry in read_catalogue("chips")["chips"]:
        own = OwnChip(**{key: at for key, at in entry.items() if key in OwnChip.model_fields})
        assert own.source and own.chip().figure("usd").source


def test_a_declared_design_may_take_a_built_in_name():
    declared = [{"name": "hgx8", "base": "switched"}]
    assert design("hgx8", compare__designs=declared).fabric == "switched"


def test_a_cluster_past_the_limit_is_refused():
    with pytest.raises(InputError, match="--chips: past the limit"):
        design("hgx8", 10**9)
