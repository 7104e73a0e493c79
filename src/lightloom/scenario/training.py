"""The settings of jobs that are timed by a model and a plan."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, ValidationInfo, field_validator

from lightloom.machine.chips import Chip, Efficiency, find_chip
from lightloom.scenario.models import OwnModel
from lightloom.scenario.section import ASSUMED, Ranged, Seconds, Section, entries, setting
from lightloom.timing.layers import LARGEST
from lightloom.timing.models import Model, find_model
from lightloom.timing.plans import PRECISION_BITS
from lightloom.timing.search import Training, even_batch

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,62}$")]
_Size = Annotated[int, Field(ge=1, le=LARGEST)]
_Times = Annotated[float, Field(ge=1e-3, le=100)]
_Latency = Annotated[Seconds, Field(gt=0, le=10)]
_Ramp = Annotated[float, Field(ge=0, le=1e6)]
_Rate = Annotated[float, Field(ge=1e-6, le=1e12)]


class OwnChip(Section):
    """A chip of your own. `like` names the chip whose fitted constants it takes."""

    name: _Name
    bf16_tflops: _Rate
    memory_gb: _Rate
    memory_gb_per_s: _Rate
    scale_up_gb_per_s: _Rate
    scale_out_gbps: _Rate = 400
    domain_chips: _Size = 8
    torus_axes: Literal[0, 2, 3] = 0
    eight_bit_tflops: _Rate | None = None
    four_bit_tflops: _Rate | None = None
    like: str | None = None
    # These change no replay, so they are left out of its name.
    usd: Ranged | None = Field(None, repr=False)
    watts: Ranged | None = Field(None, repr=False)
    slowest_nic_gbps: _Rate | None = Field(None, repr=False)
    source: str = Field("", repr=False)

    def chip(self) -> Chip:
        family = find_chip(self.like).family if self.like else ""
        return Chip(**{key: value for key, value in self if key != "like"}, family=family)

    def model_post_init(self, _: Any) -> None:
        self.chip()


class Rung(Section):
    """The model that the `llm` profile gives to jobs of so many chips and more."""

    chips: _Size
    model: str


class TrainingSettings(Section):
    """Jobs that are timed by a model: those that name one, and all under jobs.profile = "llm"."""

    chips: Annotated[tuple[OwnChip, ...], BeforeValidator(entries(OwnChip))] = setting(
        (),
        "Chips of your own, beside the catalogue's.",
        examples=[
            [
                {"name": "x1", "bf16_tflops": 900, "memory_gb": 96}
                | {"memory_gb_per_s": 4000, "scale_up_gb_per_s": 450}
            ]
        ],
    )
    models: Annotated[tuple[OwnModel, ...], BeforeValidator(entries(OwnModel))] = setting(
        (),
        "Models of your own: sizes, or in a file, config = the path of a Hugging Face config.json.",
        examples=[[{"name": "ours-13b", "layers": 40, "hidden": 5120, "heads": 40}]],
    )
    chip: str = setting(
        "A100-80GB", "The chip of every layout. It brings its bandwidth, price and power.", ASSUMED
    )
    step_scale: float = setting(
        1.0, "Multiplies a design's step times, to try an error in the model.", ge=1e-3, le=1e3
    )
    framework: str = setting("megatron", "Whose fitted constants apply.", ASSUMED)
    precision: Literal["bf16", "fp8", "fp4"] = setting("bf16", "bf16, fp8 or fp4.", ASSUMED)
    seq_len: _Size = setting(4_096, "Tokens in a sequence.", ASSUMED)
    global_batch: _Size | None = setting(
        None, "Sequences in a step. Unless set, the next three settings give it.", examples=[1024]
    )
    batch_tokens: _Size = setting(2**22, "Tokens in a step.", "Llama 2's")
    most_tokens_per_chip: _Size = setting(2**15, "A small job's step has no more.", ASSUMED)
    least_tokens_per_chip: _Size = setting(2**10, "A large job's has no fewer.", "Llama 3's")
    profile_models: Annotated[tuple[Rung, ...], BeforeValidator(entries(Rung))] = setting(
        [
            {"chips": 1, "model": "llama3.2-1b"},
            {"chips": 8, "model": "llama3-8b"},
            {"chips": 64, "model": "llama3-70b"},
            {"chips": 512, "model": "mixtral-8x22b"},
            {"chips": 1024, "model": "llama3.1-405b"},
        ],
        "The `llm` profile gives a job the last of these that it has the chips and the memory for.",
        ASSUMED,
    )

    @field_validator("chip")
    @classmethod
    def _known_chip(cls, name: str, info: ValidationInfo) -> str:
        find_chip(name, {own.name: own.chip() for own in info.data.get("chips", ())})
        return name

    @field_validator("profile_models")
    @classmethod
    def _known_models(cls, rungs: tuple[Rung, ...], info: ValidationInfo) -> tuple[Rung, ...]:
        for rung in rungs:
            find_model(rung.model, {own.name: own.model() for own in info.data.get("models", ())})
        return tuple(sorted(rungs, key=lambda rung: rung.chips))

    @property
    def own_chips(self) -> Mapping[str, Chip]:
        return {own.name: own.chip() for own in self.chips}

    def find_model(self, name: str) -> Model:
        return find_model(name, {own.name: own.model() for own in self.models})

    def find_chip(self) -> Chip:
        return find_chip(self.chip, self.own_chips)

    def job(self, model: Model, chips: int) -> Training:
        """What so many chips are taken to do with this model."""
        tokens = min(self.batch_tokens, chips * self.most_tokens_per_chip)
        tokens = max(tokens, chips * self.least_tokens_per_chip)
        batch = self.global_batch or even_batch(ceil(tokens / self.seq_len), chips)
        chip, bits = self.find_chip(), PRECISION_BITS[self.precision]
        return Training(model, chip, chips, self.framework, self.seq_len, batch, bits)


class EfficiencySettings(Section):
    """What links and chips achieve, as `calibrate` finds it. Unless set, as in published runs."""

    scale_up: _Times | None = setting(
        None,
        "A long AllReduce's bus bandwidth inside a domain or a torus, over a chip's bandwidth "
        "there. It may exceed 1, where switches reduce.",
        examples=[0.9],
    )
    scale_up_latency: _Latency | None = setting(
        None, "The time of the shortest AllReduce among 8 chips of a domain.", examples=["20us"]
    )
    scale_up_ramp: _Ramp | None = setting(
        None,
        "What a long message loses in getting up to speed, as a multiple of the latency.",
        examples=[5],
    )
    scale_out: _Times | None = setting(
        None,
        "A long AllReduce's bus bandwidth between domains, over that of a domain's NICs. "
        "Congestion then takes about 2% for each doubling of the domains.",
        examples=[0.85],
    )
    scale_out_latency: _Latency | None = setting(
        None, "What each doubling of the domains adds to the shortest AllReduce.", examples=["10us"]
    )
    scale_out_ramp: _Ramp | None = setting(None, "As scale_up_ramp, between domains.", examples=[5])
    compute: _Times | None = setting(
        None, "The speed of training's arithmetic, over the step model's.", examples=[0.9]
    )


class TrainingSections(Section):
    """The tables of the step model."""

    training: TrainingSettings = TrainingSettings()
    efficiency: EfficiencySettings = EfficiencySettings()

    def chip_as_run(self) -> Chip:
        return replace(self.training.find_chip(), efficiency=Efficiency(**dict(self.efficiency)))
