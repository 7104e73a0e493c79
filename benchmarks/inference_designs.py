"""What a faster fabric is worth for serving: the table in docs/models/inference.md.

python -m benchmarks.inference_designs
"""

from lightloom import compare
from lightloom.report.purchase import interval
from lightloom.studies.assumptions import SERVING_ERROR

LOAD = {"input_tokens": 1024, "output_tokens": 1024, "ttft": "2s", "tpot": "25ms"}
SETTINGS = {"compare.warmup": "8d", "compare.period": "24d"}
# Rates that are given are not tried as conditions, which takes most of the time.
SETTINGS |= {"faults.rate_scale": 1, "faults.link_rate_scale": 1}
PAIRS = (
    ("photonic", "ocs", 512, {"training.chip": "H100"}),
    ("gb200-nvl72", "hgx-b200", 576, {}),
)


def main():
    print("| Model | Design | $ a million | Against | $ a million | Cost | 15% out | Interposer |")
    for model in ("llama3-70b", "deepseek-r1"):
        for *designs, chips, own in PAIRS:
            settings = SETTINGS | own | {"inference.services": [{"model": model, **LOAD}]}
            found = compare(
                designs=designs,
                recorded_on="hgx-h100",
                chips=chips,
                seeds=4,
                workers=1,
                settings=settings,
            )
            ours, theirs = costs = [each.services[0] for each in found.designs]
            cells = [
                f"`{name}`, in slices of {at.replica_chips} | "
                + interval(at.interval, "{:.4f}".format)
                for name, at in zip(designs, costs, strict=True)
            ]
            ratio = ours.usd_per_million_tokens / theirs.usd_per_million_tokens
            low, high = (ratio * (1 + sign * SERVING_ERROR) - 1 for sign in (-1, 1))
            cells += [f"{ratio - 1:+.0%}", f"{low:+.0%} to {high:+.0%}"]
            worth = [interval(each.usd, "{:,.0f}".format) for each in found.premiums[:1]]
            print(f"| {model} |", " | ".join(cells + (worth or ["-"])), "|", flush=True)


if __name__ == "__main__":
    main()
