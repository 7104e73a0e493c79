"""A model of the user's own, in a scenario."""

from typing import Annotated, Any

from pydantic import Field, StringConstraints

from lightloom.scenario.section import Section
from lightloom.timing.models import Model
from lightloom.timing.plans import LARGEST

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,62}$")]
_Size = Annotated[int, Field(ge=1, le=LARGEST)]
_SizeOrDefault = Annotated[int, Field(ge=0, le=LARGEST)]


class OwnModel(Section):
    """A model of your own."""

    name: _Name
    layers: _Size
    hidden: _Size
    heads: _Size
    ffn: _SizeOrDefault = 0
    gated_mlp: bool = False
    kv_heads: _SizeOrDefault = 0
    head_dim: _SizeOrDefault = 0
    vocab: _SizeOrDefault = 0
    experts: _SizeOrDefault = 0
    top_k: _SizeOrDefault = 0
    moe_ffn: _SizeOrDefault = 0
    shared_ffn: _SizeOrDefault = 0
    dense_layers: _SizeOrDefault = 0
    attention_weights: int = Field(0, ge=0, le=LARGEST**2)
    tied_embeddings: bool = False

    def model(self) -> Model:
        return Model(**self.model_dump(exclude={"name"}))

    def model_post_init(self, _: Any) -> None:
        self.model()
