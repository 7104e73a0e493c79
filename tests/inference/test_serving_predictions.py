import csv

import numpy as np
import pytest

from benchmarks import inference_fit
from lightloom import InputError, predict_inference

RUN = {"id": "a", "accelerator": "H100", "chips": 2, "model": "llama3-70b", "framework": "vllm"}
RUN |= {"precision": "fp8", "input_tokens": 1000, "output_tokens": 500, "concurrency": 16}
EXPERTS = {"model": "deepseek-r1", "accelerator": "B200", "framework": "trtllm"}


def table(*changes):
    rows = [RUN | each for each in changes]
    return {key: [row.get(key) for row in rows] for key in set().union(*rows)}


def runs(*changes, **options):
    return predict_inference(table(*changes), **options).runs


def rates(*changes, **options):
    return [run.output_tokens_per_s for run in runs(*changes, **options)]


def test_a_lone_user_waits_a_little_longer_than_the_weights_take_to_read():
    (run,) = runs({"concurrency": 1})
    assert 1 < run.tpot_s / (70e9 / (2 * 3.35e12)) < 2


def test_long_prompts_go_at_a_fair_share_of_the_peak():
    (rate,) = rates({"input_tokens": 4000, "output_tokens": 1, "concurrency": None})
    assert 0.25 < rate * 4000 * 2 * 70e9 / (2 * 1978e12) < 0.8


@pytest.mark.parametrize("apart", [{}, {"chips": 4, "prefill_chips": 2}])
@pytest.mark.parametrize("users", [1, 16, 5000])
def test_users_obey_littles_law(users, apart):
    (run,) = runs({"concurrency": users} | apart)
    stay_s = run.ttft_s + 500 * run.tpot_s
    assert run.output_tokens_per_s / 500 * stay_s == pytest.approx(users, rel=0.02)


def test_users_who_find_the_cache_full_only_wait():
    some, more = runs({"concurrency": 2000}, {"concurrency": 4000})
    assert more.output_tokens_per_s == pytest.approx(some.output_tokens_per_s)
    assert more.ttft_s > 2 * some.ttft_s
    # 80 layers keep a key and a value of 1,024 bytes or more, in what 70 GB of weights leave.
    assert some.output_tokens_per_s * some.tpot_s < (2 * 86e9 - 70e9) / (1500 * 80 * 2048)


def test_fewer_bits_and_more_workers_are_quicker():
    wide = {"accelerator": "B200", "chips": 2}
    bf16, fp8, fp4 = rates(*(wide | {"precision": name} for name in ("bf16", "FP8", "fp4")))
    one, two = rates({}, {"chips": 4, "tp": 2, "concurrency": 32})
    assert bf16 < fp8 < fp4
    assert two == pytest.approx(2 * one)


def test_experts_lose_by_leaving_their_domain():
    wide = EXPERTS | {"chips": 32, "ep": 32, "concurrency": 4096}
    across, inside = rates(wide | {"chips_per_domain": 8}, wide | {"chips_per_domain": 72})
    assert inside > 1.2 * across


def test_results_are_compared_with_and_never_used():
    (alone,) = rates({})
    (run,) = runs({"output_tokens_per_s": 2 * alone, "tpot_s": "1ms", "ttft_s": 9})
    assert (run.output_tokens_per_s, run.error) == (alone, pytest.approx(-0.5))


def test_a_measured_run_informs_its_own_model_chip_and_engine():
    asked = ({}, {"concurrency": 64}, {"framework": "sglang"}, {"accelerator": "H200"})
    before = np.array(rates(*asked))
    after = rates(*asked, measured=table({"output_tokens_per_s": before[0] / 2}))
    assert after / before == pytest.approx([0.5, 0.5, 1, 1], abs=0.02)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model": "llama3.1-405b"}, "does not fit"),
        ({"tp": 4}, "row 1.*2 devices decode"),
        ({"prefill_chips": 2}, "0 devices decode"),
        ({"precision": "fp3"}, "precision"),
        ({"concurrency": 0}, "out of range"),
        ({"model": None}, "name of a model"),
    ],
)
def test_a_bad_row_is_named(change, words):
    with pytest.raises(InputError, match=words):
        runs(change)


def test_the_published_runs_are_predicted_without_their_results(cli, data, tmp_path):
    source = data / "measured" / "inference_runs.csv"
    rows = inference_fit.table(source)
    results = ("output_tokens_per_s", "ttft_s", "tpot_s", "latency_s", "hbm_share", "dataset")
    with (tmp_path / "runs.csv").open("w", newline="") as file:
        kept = [name for name in rows[0] if name not in results]
        writer = csv.DictWriter(file, kept, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    blind = cli("inference", "predict", tmp_path / "runs.csv", "--json").json["runs"]
    seen = predict_inference(source)
    assert [run["tpot_s"] for run in blind] == [run.tpot_s for run in seen.runs]
    assert seen.median_error < 0.15


def test_the_gains_of_faster_networks_are_predicted_with_those_runs_left_out(data):
    measured = inference_fit.read(data)
    unseen = ("inferencex-disagg", "nvlink-or-pcie")
    seen = [each for each in measured if each[1]["dataset"] not in unseen]
    offsets = inference_fit.fit_runs(seen[::3])
    found = inference_fit.predicted([run for run, _ in measured], offsets)
    for name, (really, predicted) in inference_fit.network_gains(measured, found).items():
        assert really**0.4 - 0.05 < predicted < really**1.6 + 0.05, name
