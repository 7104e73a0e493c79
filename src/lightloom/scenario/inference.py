"""The settings of models that are served."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from lightloom import limits
from lightloom.errors import InputError
from lightloom.scenario.section import ASSUMED, Seconds, Section, entries, setting
from lightloom.timing.layers import LARGEST
from lightloom.timing.models import Model
from lightloom.timing.plans import PRECISION_BITS
from lightloom.timing.serving_constants import serving_engine
from lightloom.timing.serving_pass import Lengths, Precision
from lightloom.timing.serving_plans import Service

SERVICES = limits.Limit("services in a scenario", 16)
_WHOLE = 0.999
"""Shares that add up to this leave no work for jobs."""

_Tokens = Annotated[float, Field(ge=1, le=LARGEST)]
_Time = Annotated[Seconds, Field(gt=0)]


class DeclaredService(Section):
    """A model that is served. A spread is a count's variance, over the square of its mean."""

    model: str
    share: float = Field(1.0, ge=1e-3, le=1)
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None
    input_spread: float = Field(0.0, ge=0, le=1e6)
    output_spread: float = Field(0.0, ge=0, le=1e6)
    requests: Path | None = None
    ttft: _Time = 2.0
    tpot: _Time = 0.05

    def model_post_init(self, _: Any) -> None:
        counts = (self.input_tokens, self.output_tokens)
        if any(counts) if self.requests else not all(counts):
            raise InputError("give either requests, or both input_tokens and output_tokens")


class InferenceSettings(Section):
    """Models that are served: by `inference plan`, and as a part of the work in `compare`."""

    services: Annotated[tuple[DeclaredService, ...], BeforeValidator(entries(DeclaredService))] = (
        setting(
            (),
            "Also written [[services]]: model, share of the work, input_tokens and output_tokens "
            "or a log of requests, ttft and tpot.",
            examples=[
                [{"model": "llama3-70b", "share": 0.3, "input_tokens": 1000, "output_tokens": 200}]
            ],
        )
    )
    framework: Literal["trtllm", "sglang", "vllm", "jax"] = setting(
        "trtllm", "Whose fitted constants apply: trtllm, sglang, vllm or jax.", ASSUMED
    )
    precision: Literal["bf16", "fp8", "fp4"] = setting(
        "fp8", "Of the weights: bf16, fp8 or fp4. With the last two, the cache has 8 bits.", ASSUMED
    )
    time_scale: float = setting(
        1.0, "Multiplies a design's time to serve, to try an error in the model.", ge=1e-3, le=1e3
    )

    @field_validator("services")
    @classmethod
    def _within_the_whole(cls, given: tuple[DeclaredService, ...]) -> tuple[DeclaredService, ...]:
        SERVICES.check(len(given), "the list")
        if (total := sum(each.share for each in given)) > 2 - _WHOLE:
            raise InputError(f"the services' shares add up to {total:g}: make that 1 or less")
        return given

    @property
    def is_all_the_work(self) -> bool:
        return sum(each.share for each in self.services) >= _WHOLE

    def service(self, declared: DeclaredService, model: Model) -> Service:
        """Of one whose log, if it had any, has been read."""
        assert declared.input_tokens
        assert declared.output_tokens
        spreads, bits = (
            (declared.input_spread, declared.output_spread),
            PRECISION_BITS[self.precision],
        )
        return Service(
            *(
                declared.model,
                model,
                Lengths(declared.input_tokens, declared.output_tokens, *spreads),
            ),
            *(declared.ttft, declared.tpot, Precision(bits, max(bits, 8))),
            serving_engine(self.framework),
        )


class InferenceSections(Section):
    """The table of the serving model."""

    inference: InferenceSettings = InferenceSettings()
