"""Remake the counts that the tests expect of Hugging Face configs, from `transformers` itself.

    python -m benchmarks.step_configs

It needs `torch` and `transformers`, and not Lightloom. Models are built on the meta device, so
nothing is downloaded and no weights are made. Each line of the file is one config. A family whose
code comes with the model has a `twin`: the same model, under a family that `transformers` has.
"""

import json
from copy import deepcopy
from importlib import import_module
from pathlib import Path

CONFIGS = Path(__file__).parents[1] / "tests/timing/model_configs.jsonl"


def counts(keys):
    """The language model's parameters, and how many of its layers have a window, and how long."""
    torch, transformers = import_module("torch"), import_module("transformers")
    config = transformers.AutoConfig.for_model(**deepcopy(keys)).get_text_config()
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(config)
    params = sum(weights.numel() for weights in model.parameters())
    if not getattr(config, "tie_word_embeddings", keys.get("tie_word_embeddings")):
        params += model.get_input_embeddings().weight.numel()
    window = getattr(config, "sliding_window", None) or getattr(config, "attention_chunk_size", 0)
    kinds = getattr(config, "layer_types", None) or ["sliding"] * config.num_hidden_layers
    windowed = sum(any(w in kind for w in ("sliding", "chunked", "compressed")) for kind in kinds)
    return {"params": params, "windows": [windowed, window] if window and windowed else []}


def main():
    cases = [json.loads(line) for line in CONFIGS.read_text().splitlines()]
    remade = [case | counts(case.get("twin", case["config"])) for case in cases]
    CONFIGS.write_text("".join(json.dumps(case) + "\n" for case in remade))


if __name__ == "__main__":
    main()
