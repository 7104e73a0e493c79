"""Hugging Face configs, against the counts of `transformers` and arithmetic by hand."""

import json
import pickle
from pathlib import Path

import pytest

from lightloom import InputError, plan_steps
from lightloom.formats.model_config import read_model
from lightloom.formats.model_families import FAMILIES
from lightloom.formats.scenario_file import read_scenario
from lightloom.timing.models import MODELS

# `benchmarks/step_configs.py` remakes the counts in this file.
LINES = Path(__file__).with_name("model_configs.jsonl").read_text().splitlines()
CASES = {case["name"]: case for case in map(json.loads, LINES)}


@pytest.fixture
def saved(tmp_path):
    def save(config, **changes):
        config = CASES[config]["config"] | changes if isinstance(config, str) else config
        (tmp_path / "config.json").write_text(json.dumps(config))
        return tmp_path / "config.json"

    return save


@pytest.fixture
def own(tmp_path):
    def read(text):
        (tmp_path / "own.toml").write_text(f'[[training.models]]\nname = "ours"\n{text}')
        return read_scenario(tmp_path / "own.toml").training.find_model("ours")

    return read


@pytest.mark.parametrize("name", CASES)
def test_weights_and_windows_are_those_of_transformers(saved, name):
    model = read_model(saved(name))
    assert model.params == pytest.approx(CASES[name]["params"], rel=0.002)
    (layers,) = model.cut([model.layers])
    windows = [each.attention.window for each in layers if each.attention and each.attention.window]
    assert (windows and [len(windows), *set(windows)]) == CASES[name]["windows"]


def test_every_family_has_a_case():
    configs = [case["config"].get("text_config", case["config"]) for case in CASES.values()]
    assert {config["model_type"].removesuffix("_text") for config in configs} == set(FAMILIES)


@pytest.mark.parametrize(("name", "flops"), [("gemma3-1b", 6.94e9), ("mistral-7b", 4.87e10)])
def test_a_window_bounds_the_operations(saved, name, flops):
    assert read_model(saved(name)).flops_per_token(32_768) == pytest.approx(flops, rel=0.002)


@pytest.mark.parametrize(
    ("name", "sees"),
    [
        ("mistral-7b", lambda at: min(at, 4096)),
        ("llama4-maverick", lambda at: at % 8192),
        ("deepseek_v32 defaults", lambda at: min(at, 2048) + at * 64 * 128 / (2 * 128 * 160)),
        ("deepseek_v4 defaults", lambda at: min(at, 128) + at / 128),
    ],
)
def test_attention_costs_the_keys_that_each_token_sees(saved, name, sees):
    attention = read_model(saved(name)).kinds[0].attention
    keys = sum(sees(at + 0.5) for at in range(20_000)) / 20_000
    assert attention.flops(20_000) == pytest.approx(4 * attention.heads * attention.head_dim * keys)


@pytest.mark.parametrize(
    ("name", "billions"),
    [("deepseek_v3 defaults", 37), ("llama4-maverick", 17), ("jamba", 12), ("dbrx", 36)],
)
def test_active_weights_are_those_that_the_makers_state(saved, name, billions):
    assert read_model(saved(name)).active_params / 1e9 == pytest.approx(billions, rel=0.02)


@pytest.mark.parametrize(
    ("name", "tp", "expected"),
    [
        ("llama3.2-3b", 1, 2 * 10_000 * 28 * 2 * 8 * 128),
        ("llama3.2-3b", 4, 2 * 10_000 * 28 * 2 * 2 * 128),
        ("llama3.2-3b", 24, 2 * 10_000 * 28 * 2 * 1 * 128),
        ("gemma3-1b", 1, 2 * (4 * 10_000 + 22 * 512) * 2 * 256),
        ("gemma4 with a shared cache", 1, 2 * 2 * (3 * 10_000 * 512 + 12 * 512 * 256)),
        ("deepseek_v3 defaults", 8, 2 * 10_000 * 61 * 576),
        ("deepseek_v32 defaults", 1, 2 * 10_000 * 61 * (576 + 128)),
        ("nemotron-h-8b", 1, 2 * 10_000 * 4 * 2048 + 24 * (4 * 128 * 64 * 128 + 2 * 4 * 10240)),
        ("qwen3.5-9b", 2, 10_000 * 8 * 2048 + 12 * (4 * 32 * 128 * 128 + 2 * 4 * 8192)),
    ],
)
def test_a_sequence_keeps_the_bytes_of_a_count_by_hand(saved, name, tp, expected):
    assert read_model(saved(name)).cache_bytes(10_000, tp=tp) == expected


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("mistral-7b", "mistral-7b"),
        ("mixtral-8x7b", "mixtral defaults"),
        ("gpt-oss-120b", "gpt_oss defaults"),
        ("deepseek3-671b", "deepseek_v3 defaults"),
    ],
)
def test_the_catalogue_has_the_layers_of_the_configs(saved, name, config):
    assert read_model(saved(config)) == MODELS[name]


@pytest.mark.parametrize("name", ["nemotron-h-8b", "gemma4 with a shared cache", "kimi-linear"])
def test_a_scenario_keeps_the_whole_of_a_config(saved, own, name):
    model = read_model(saved(name))
    assert pickle.loads(pickle.dumps(own('config = "config.json"'))) == model


def test_sizes_beside_a_config_win(saved, own):
    saved("qwen3.5-9b")
    model = own('config = "config.json"\nlayers = 8\nvocab = 1000')
    assert (model.layers, model.vocab) == (8, 1000)
    assert model.total(lambda layer: layer.attention is not None) == 2


def test_kinds_describe_a_model_of_any_family(own):
    kinds = """hidden = 4096\nvocab = 32000\ngated_mlp = true\n[[training.models.kinds]]
        count = 32\nffn = 14336
        attention = {heads = 32, kv_heads = 8, head_dim = 128, window = 4096}"""
    assert own(kinds) == MODELS["mistral-7b"]
    for wrong, cause in [
        (kinds.replace("window", "windw"), "windw"),
        (kinds.replace("count = 32", "count = 0"), "count"),
        ("layers = 3\n" + kinds, "layers is given beside kinds"),
        ("hidden = 4096", "layers"),
    ]:
        with pytest.raises(InputError, match=cause):
            own(wrong)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "rwkv"}, "'rwkv' is not a known family.*training.models"),
        ({"model_type": None}, "no model_type.*training.models"),
        ({"num_experts": 8}, "num_experts is not understood"),
        ({"kv_lora_rank": 512}, "kv_lora_rank is not understood"),
        ({"block_configs": [{}]}, "block_configs is not understood"),
        ({"layer_types": ["linear_attention"] * 32}, "'linear_attention', which is not"),
        ({"layer_types": ["full_attention"] * 30}, "lists 30 layers"),
        ({"hidden_size": "big"}, "hidden_size is 'big'"),
        ({"num_hidden_layers": 10**7}, "num_hidden_layers"),
        ({"head_dim": -1}, "head_dim"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(saved, changes, cause):
    with pytest.raises(InputError, match=rf"config\.json: .*{cause}"):
        read_model(saved("mistral-7b", **changes))


@pytest.mark.parametrize("value", [0, None, "x", [[]], {"a": 1}])
def test_no_value_of_any_key_crashes_the_reader(saved, value):
    outcomes = set()
    for name in ("jamba", "gemma4 as saved", "lfm2-1.2b", "kimi-linear", "deepseek-v4 by ratios"):
        for key in CASES[name]["config"]:
            try:
                outcomes.add(read_model(saved(name, **{key: value})).params > 0)
            except InputError:
                outcomes.add(True)
    assert outcomes == {True}


def test_a_window_and_a_recurrence_make_long_sequences_quicker(saved):
    def step_s(name, **changes):
        options = {"chips": 64, "chip": "H100", "seq_len": 2**17, "top": 1}
        return plan_steps(model=saved(name, **changes), **options).plans[0].step_s

    full_s = step_s("mistral-7b", sliding_window=None)
    assert step_s("mistral-7b") < full_s / 2 and step_s("nemotron-h-8b") < full_s / 2
