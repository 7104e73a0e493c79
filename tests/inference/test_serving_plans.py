import numpy as np
import pytest

from lightloom import list_designs, plan_inference, predict_inference
from lightloom.timing.serving_plans import _queue

ASKED = {"model": "llama3-70b", "design": "hgx-h100", "input_tokens": 1000, "output_tokens": 300}
PLAN = ("inference", "plan", "--model", "llama3-70b", "--design", "hgx-h100")
TOKENS = ("--input-tokens", 1000, "--output-tokens", 300)


def plans(**changes):
    return plan_inference(**ASKED | changes).plans


def cost(**changes):
    return plans(**changes)[0].usd_per_million_tokens


def test_plans_meet_the_targets_and_come_cheapest_first(cli):
    found = cli(*PLAN, *TOKENS, "--ttft", "1s", "--tpot", "30ms", "--json").json["plans"]
    costs = [plan["usd_per_million_tokens"] for plan in found]
    assert len(costs) == 10 and costs == sorted(costs)
    assert all(plan["ttft_s"] <= 1 and plan["tpot_s"] <= 0.03 for plan in found)


def test_the_cost_is_that_of_the_chips_over_their_tokens():
    settings = {"hgx-h100:costs.usd_per_kwh": 0, "costs.life": "1000h"}
    settings |= {"costs.interest": 0, "costs.support": 0, "costs.facility_usd_per_kw": 0}
    (design,) = list_designs(designs="hgx-h100").designs
    usd_per_chip_hour = sum(part.count * part.usd for part in design.parts) / design.chips / 1000
    best = plans(settings=settings)[0]
    millions = best.output_tokens_per_s * 3600 / 1e6
    assert best.usd_per_million_tokens == pytest.approx(best.chips * usd_per_chip_hour / millions)


def test_tighter_targets_and_fewer_chips_cost_more():
    assert cost() < cost(tpot="20ms") < cost(tpot="12ms")
    assert cost() < cost(ttft="0.3s")
    assert cost() < cost(most_chips=2)


def test_long_prompts_with_short_answers_leave_a_worker_idle_to_meet_the_target():
    (plan,) = plans(input_tokens=8000, output_tokens=1, ttft="1s", most_chips=2, top=1)
    assert plan.ttft_s == pytest.approx(1, rel=0.01)


def test_predict_gives_each_plan_about_its_rate():
    found = plans(model="deepseek-r1", design="gb200-nvl72", most_chips=64, top=30)
    names = ("chips", "tp", "pp", "ep", "attention_dp", "workers", "concurrency")
    names += ("prefill_chips", "prefill_workers")
    same = {"id": "a", "accelerator": "GB200", "model": "deepseek-r1", "framework": "trtllm"}
    same |= {"precision": "fp8", "kv_precision": "fp8", "input_tokens": 1000, "output_tokens": 300}
    rows = {name: [getattr(plan, name) for plan in found] for name in names}
    runs = predict_inference(rows | {key: [at] * len(found) for key, at in same.items()}).runs
    assert [run.output_tokens_per_s for run in runs] == pytest.approx(
        [plan.output_tokens_per_s for plan in found], rel=0.1
    )


@pytest.mark.parametrize(("servers", "spread"), [(1, 0), (1, 1), (4, 0), (4, 1)])
def test_the_wait_is_that_of_a_simulated_queue(servers, spread):
    random, free_s, waits_s = np.random.default_rng(0), [0.0] * servers, []
    arrivals_s = np.cumsum(random.exponential(1 / (0.7 * servers), 100_000)).tolist()
    for at_s, takes_s in zip(arrivals_s, random.exponential(1, 100_000) ** spread, strict=True):
        start_s = max(at_s, free_s[0])
        free_s = sorted([*free_s[1:], start_s + takes_s])
        waits_s.append(start_s - at_s)
    assert _queue(0.7, servers, spread) == pytest.approx(np.mean(waits_s), rel=0.15)


def test_a_log_gives_the_lengths_and_uneven_ones_cost_more(tmp_path):
    even, uneven = tmp_path / "even.csv", tmp_path / "uneven.csv"
    even.write_text("TIMESTAMP;ContextTokens;GeneratedTokens\n1;1000;300\n2;;\n3;1000;300\n")
    uneven.write_text("prompt_tokens,completion_tokens\n100,20\n1900,580\n")
    logged = {"input_tokens": None, "output_tokens": None}
    assert cost() == cost(requests=even, **logged) < cost(requests=uneven, **logged)


def test_lit_ports_make_a_torus_serve_more():
    asked = {"settings": {"training.chip": "H100"}, "tpot": "20ms"}
    ocs, photonic = (plans(design=name, **asked)[0] for name in ("ocs", "photonic"))
    assert photonic.output_tokens_per_s / photonic.chips > ocs.output_tokens_per_s / ocs.chips


@pytest.mark.parametrize(
    ("words", "said", "unsaid"),
    [
        ((*TOKENS, "--tpot", "1ms"), "tpot of 1 ms binds", "ttft"),
        ((*TOKENS, "--ttft", "1ms"), "ttft of 1 ms binds", "tpot"),
        ((*TOKENS, "--model", "deepseek-r1", "--most-chips", 4), "does not fit", "binds"),
        (("--requests", "log.csv"), "input_tokens", "Traceback"),
        (("--input-tokens", 5), "both", "Traceback"),
        ((*TOKENS, "--set", "training.seq_len=8"), "would change nothing", "Traceback"),
    ],
)
def test_what_cannot_be_planned_gets_one_line(cli, tmp_path, monkeypatch, words, said, unsaid):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("time,user\n1,a\n")
    outcome = cli(*PLAN, *words)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert said in outcome.err and unsaid not in outcome.err


def test_the_chart_has_both_kinds_of_plan(cli, tmp_path):
    assert cli(*PLAN, *TOKENS, "--most-chips", 8, "--chart", tmp_path / "c.svg").status == 0
    drawn = (tmp_path / "c.svg").read_text()
    assert "separate prefill" in drawn and "prefill beside decoding" in drawn
