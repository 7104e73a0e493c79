"""The speed of the plan search and of the `llm` profile, and what turning ports is worth.

    python -m benchmarks.step DATA

DATA holds jobs/philly.csv and faults/infinitehbd.json. The peer times one plan in each call, and
needs only `pip install --no-deps llm-analysis fire termcolor`. Times are CPU time in a fresh
process, so that nothing is cached.
"""

import logging
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.replay import Traces, cold
from lightloom import plan_steps
from lightloom.formats.faults import read_faults
from lightloom.formats.jobs import read_jobs
from lightloom.machine.chips import CHIPS
from lightloom.timing.models import MODELS
from lightloom.timing.search import Plans, Training
from tests.twin.helpers import run

CALLS = 1_000
JOB = Training(MODELS["llama3.1-405b"], CHIPS["H100"], 16_384, "megatron", 8_192, 2_048)
PEER = import_module("llm_analysis.analysis")


def search(count: int) -> None:
    Plans(JOB).best(JOB.chip.network(JOB.chips), count)


def peer() -> None:
    """Its analysis alone, with the configurations loaded once and its log off."""
    config = import_module("llm_analysis.config")
    logging.disable(logging.CRITICAL)
    model = config.ModelConfig("405b", 126, 128, 16_384, 128_256, 8_192, 8, expansion_ratio=5)
    chip = config.get_gpu_config_by_name("h100-sxm-80gb")
    precision = config.get_dtype_config_by_name("w16a16e16")
    for call in range(CALLS):
        pp = (16, 32, 64)[call % 3]
        plan = config.ParallelismConfig(tp_size=8, pp_size=pp, dp_size=2_048 // pp)
        PEER.LLMAnalysis(model, chip, precision, plan).training(
            batch_size_per_gpu=1,
            global_batch_size=2_048,
            seq_len=8_192,
            activation_recomputation=PEER.ActivationRecomputation.FULL,
            ds_zero=PEER.DSZeRO.STAGE_1,
        )


def twin(traces: Traces, profile: str) -> None:
    run("photonic", *traces, 8, {"jobs.profile": profile})


def turning_gain(model: str, chips: int, **options: object) -> float:
    ocs, photonic = (
        plan_steps(model=model, chips=chips, design=design, top=1, **options).plans[0].step_s
        for design in ("ocs", "photonic")
    )
    return ocs / photonic


def print_turning() -> None:
    print("Speed of `photonic` over `ocs`, on 4, 8, 16 and 32 chips")
    slow = {"network.port_bytes_per_s": 1.25e9}
    cases = {
        "the default batch": lambda _: {},
        "a sequence a chip": lambda chips: {"global_batch": chips},
        "and ports of 10 Gb/s": lambda chips: {"global_batch": chips, "settings": slow},
    }
    for model in ("llama3.2-1b", "llama3-8b", "qwen3-30b-a3b"):
        sizes = (8, 16, 32) if model.startswith("qwen") else (4, 8, 16, 32)
        for name, options in cases.items():
            gains = [turning_gain(model, chips, **options(chips)) for chips in sizes]
            print(f"{model}, {name}:", *(f"{gain:.3f}" for gain in gains))


def main(data: Path) -> int:
    print_turning()
    considered = Plans(JOB).considered
    (ten_s, _), (all_s, _), (peer_s, _) = cold(search, 10), cold(search, considered), cold(peer)
    jobs = read_jobs(data / "jobs/philly.csv").jobs
    philly = jobs, read_faults(data / "faults/infinitehbd.json", population=400)
    (llm_s, _), (share_s, _) = cold(twin, philly, "llm"), cold(twin, philly, "share")
    print(f"{considered:,} plans in {ten_s:.3f} s, the peer {peer_s:.3f} s, Philly {llm_s:.1f} s")
    figures = [
        (f"the ten best plans, over {CALLS:,} calls of the peer", ten_s / peer_s, 1),
        ("the same with no plan ruled out by its bound", all_s / peer_s, 1),
        ("Philly under llm, over share", llm_s / share_s, 2),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.2f} (target: at most {most})")
    return int(any(figure > most for _, figure, most in figures))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
