"""A model of the user's own, in a scenario."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from lightloom.errors import InputError
from lightloom.scenario.section import Section
from lightloom.timing.layers import LARGEST, Layer
from lightloom.timing.models import GPT_VOCAB, Model, transformer

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,62}$")]
_Size = Annotated[int, Field(ge=1, le=LARGEST)]
_SizeOrDefault = Annotated[int, Field(ge=0, le=LARGEST)]
_SELDOM = ("kinds", "table_weights")


class OwnModel(Section):
    """A model of your own: its layers' `kinds`, or the sizes that they all have."""

    name: _Name
    layers: _SizeOrDefault = 0
    hidden: _Size
    heads: _SizeOrDefault = 0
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
    kinds: tuple[Layer, ...] = ()
    table_weights: int = Field(0, ge=0, le=LARGEST**2)

    def model(self) -> Model:
        sizes = self.model_dump(exclude={"name", "kinds", "table_weights"})
        if not self.kinds:
            return replace(transformer(**sizes), table_weights=self.table_weights)
        whole = {field.name for field in fields(Model)}
        if both := [key for key, value in sizes.items() if value and key not in whole]:
            raise InputError(f"{both[0]} is given beside kinds: write it in each of the kinds")
        rest = self.gated_mlp, self.tied_embeddings, self.table_weights
        return Model(self.hidden, self.vocab or GPT_VOCAB, self.kinds, *rest)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        """A sweep finds its stored points by this text, so keys that are not used stay out."""
        return ((key, value) for key, value in self if value or key not in _SELDOM)

    def model_post_init(self, _: Any) -> None:
        self.model()
