"""The serving model beside NVIDIA's aiconfigurator: errors, and the time of a plan search.

python -m benchmarks.inference DATA PYTHON [--most N]

DATA holds the folder `measured`. PYTHON is an interpreter that has aiconfigurator.
That takes seconds for a run, so `--most` thins each origin's runs evenly.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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


def ask_peer(python, runs, searches=()):
    with TemporaryDirectory() as folder:
        path = Path(folder, "asked.json")
        path.write_text(json.dumps({"runs": list(map(as_asked, runs)), "searches": searches}))
        script = Path(__file__).with_name("inference_peer.py")
        subprocess.run([python, script, path], check=True, stdout=subprocess.DEVNULL)
        return json.loads(path.read_text())


def report_errors(python, measured, name, runs):
    without = fit_runs([each for each in measured if origin(each[1]) != name])
    both = [each for each in zip(runs, ask_peer(python, runs)[0], strict=True) if each[1]]
    runs, theirs = zip(*both, strict=True)
    truth = np.array([run.measured[1:] for run in runs])
    ours, peer = predicted(runs, without)[:, 1:] / truth - 1, np.array(theirs) / truth - 1
    cells = map(within, (ours[:, 1], peer[:, 1], ours[:, 0], peer[:, 0]))
    print(f"| {name} | {len(runs)} |", " | ".join(cells), "|", flush=True)


def search_ratio(python, run):
    """Each one's first search for Llama 3 70B on 32 H100s. `run` makes the peer load its tables."""
    start = time.thread_time()
    load = {"input_tokens": 1024, "output_tokens": 1024, "most_chips": 32}
    plan_inference(model="llama3-70b", design="hgx-h100", **load)
    ours_s = time.thread_time() - start
    search = {"model_path": "nvidia/Llama-3.1-70B-Instruct-FP8", "system": "h100_sxm"}
    search |= {"total_gpus": 32, "isl": 1024, "osl": 1024, "ttft": 2000, "tpot": 50}
    (peer_s,) = ask_peer(python, [run], [search])[1]
    print(f"A search: {ours_s:.2f} s against {peer_s:.1f} s", flush=True)
    return peer_s / ours_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--most", type=int, default=1_000)
    arguments = parser.parse_args()
    measured, origins = read(arguments.data), {}
    for run, row in measured:
        known = run.model_name in MODELS and run.worker.chip.name in SYSTEMS
        if known and run.load == "closed" and not run.prefiller:
            origins.setdefault(origin(row), []).append(run)
    print("| Origin | Runs | Token: ours, left out | Theirs | First token: ours | Theirs |")
    with ThreadPoolExecutor() as pool:
        ratio = pool.submit(search_ratio, arguments.python, origins["NVIDIA"][0])
        thinned = [runs[:: -(len(runs) // -arguments.most)] for runs in origins.values()]
        list(pool.map(partial(report_errors, arguments.python, measured), origins, thinned))
    sys.exit(ratio.result() < FASTER)


if __name__ == "__main__":
    main()
