"""The serving model beside NVIDIA's aiconfigurator: errors, and the time of a plan search.

python -m benchmarks.inference DATA PYTHON

DATA holds the folder `measured`. PYTHON is an interpreter that has aiconfigurator.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.inference_fit import fit_runs, origin, predicted, read, within
from lightloom import plan_inference

FASTER = 10
SYSTEMS = {"H100": "h100_sxm", "H200": "h200_sxm", "B200": "b200_sxm"}
MODELS = {
    "Llama-3.1-8B": "meta-llama/Meta-Llama-3.1-8B",
    "Llama-3.3-70B": "meta-llama/Meta-Llama-3.1-70B",
    "Qwen3-32B": "Qwen/Qwen3-32B",
    "Qwen3-235B-A22B": "Qwen/Qwen3-235B-A22B",
    "DeepSeek-R1": "deepseek-ai/DeepSeek-R1",
}
SEARCHES = (("Llama-3.3-70B", "H100"), ("DeepSeek-R1", "B200"))


def formats(name, bits):
    """In 8 bits DeepSeek's checkpoint says its own. A narrow run is given a narrow cache."""
    if bits == 16 or (name == "DeepSeek-R1" and bits == 8):
        return {}
    weights = "fp8" if bits == 8 else "nvfp4"
    return {"gemm_quant_mode": weights, "moe_quant_mode": weights, "kvcache_quant_mode": "fp8"}


def as_asked(run):
    at = run.worker
    experts = {"moe_ep_size": at.ep, "moe_tp_size": at.chips // at.ep} if at.model.experts else {}
    return {
        "model_path": MODELS[run.model_name],
        "system_name": SYSTEMS[at.chip.name],
        "backend_name": at.engine,
        "isl": round(at.lengths.input_tokens),
        "osl": round(at.lengths.output_tokens),
        "batch_size": max(round(run.concurrency / at.attention_dp), 1),
        "tp_size": at.tp,
        "attention_dp_size": at.attention_dp,
        **experts,
        **formats(run.model_name, at.precision.bits),
    }


def ask_peer(python, runs):
    load = {"total_gpus": 32, "isl": 1024, "osl": 1024, "ttft": 2000, "tpot": 50}
    paths = MODELS | {"Llama-3.3-70B": "nvidia/Llama-3.1-70B-Instruct-FP8"}
    searches = [{"model_path": paths[at], "system": SYSTEMS[chip], **load} for at, chip in SEARCHES]
    with TemporaryDirectory() as folder:
        path = Path(folder, "asked.json")
        path.write_text(json.dumps({"runs": list(map(as_asked, runs)), "searches": searches}))
        script = Path(__file__).with_name("inference_peer.py")
        subprocess.run([python, script, path], check=True, stdout=subprocess.DEVNULL)
        return json.loads(path.read_text())


def our_search_s(model, chip):
    """The first search, with the design's slices and the model still to be worked out."""
    start = time.process_time()
    load = {"input_tokens": 1024, "output_tokens": 1024, "most_chips": 32}
    plan_inference(model=model, design=f"hgx-{chip}", **load)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("python", type=Path)
    arguments = parser.parse_args()
    measured = read(arguments.data)
    both = [
        (run, origin(row))
        for run, row in measured
        if run.load == "closed" and not run.prefiller
        if run.model_name in MODELS and run.worker.chip.name in SYSTEMS
    ]
    theirs, searches_s = ask_peer(arguments.python, [run for run, _ in both])
    print("| Origin | Runs | Token: ours, left out | Fitted | Theirs | First: left out | Theirs |")
    for name in sorted({name for _, name in both}):
        own = [at for at, (_, each) in enumerate(both) if each == name and theirs[at]]
        runs = [both[at][0] for at in own]
        truth = np.array([run.measured[1:] for run in runs])
        without = fit_runs([each for each in measured if origin(each[1]) != name])
        ours, fitted = (predicted(runs, at)[:, 1:] / truth - 1 for at in (without, None))
        peer = np.array([theirs[at] for at in own]) / truth - 1
        cells = map(within, (ours[:, 1], fitted[:, 1], peer[:, 1], ours[:, 0], peer[:, 0]))
        print(f"| {name} | {len(own)} |", " | ".join(cells), "|")
    ratios = []
    for search, peer_s in zip(SEARCHES, searches_s, strict=True):
        ours_s = our_search_s(*search)
        ratios.append(peer_s / ours_s)
        print(*search, f"search: {ours_s:.2f} s against {peer_s:.1f} s, {ratios[-1]:.0f} times")
    sys.exit(min(ratios) < FASTER)


if __name__ == "__main__":
    main()
