"""The settings of `compare`, and the designs that a scenario declares for it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from lightloom import limits
from lightloom.errors import InputError
from lightloom.scenario.allowance import Allowance, read_usd
from lightloom.scenario.section import ASSUMED, Seconds, Section, Share, entries, setting

DESIGNS = limits.Limit("designs in a scenario", 64)

_Dollars = Annotated[float, BeforeValidator(read_usd), Field(gt=0, le=1e12)]
_Name = Annotated[
    str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,62}$", to_lower=True)
]


class DeclaredDesign(Section):
    """A layout or a product with some settings changed. Its other keys are those settings."""

    name: _Name
    base: str = ""
    """Unless given, the design of the same name."""
    settings: dict[str, Any] = Field(default={})

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, entry: object) -> object:
        if not isinstance(entry, Mapping):
            return entry
        fields = cls.model_fields.keys() - {"settings"}
        own = {key: value for key, value in entry.items() if key in fields}
        return own | {"settings": dict(_dotted({k: v for k, v in entry.items() if k not in own}))}


def _dotted(tables: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """TOML reads `cluster.racks = 8` as a table, and `"cluster.racks" = 8` as one key."""
    for name, table in tables.items():
        if isinstance(table, Mapping):
            yield from ((f"{name}.{key}", value) for key, value in table.items())
        else:
            yield name, table


class Compare(Section):
    """What limits a purchase, how `compare` measures capacity, and your own designs."""

    designs: Annotated[tuple[DeclaredDesign, ...], BeforeValidator(entries(DeclaredDesign))] = (
        setting(
            (),
            "Tables of name, base (a layout or a product) and the settings that differ from it.",
            examples=[[{"name": "cheap-ocs", "base": "ocs", "costs.switch_port_usd": 400}]],
        )
    )
    budget_usd: _Dollars | None = setting(
        None,
        "Each design gets the most chips that this buys, and the one with most capacity wins.",
        examples=[20_000_000],
    )
    megawatts: float | None = setting(
        None, "The same, for the hardware's power without cooling.", gt=0, le=1e6, examples=[2]
    )
    rent_usd: _Dollars | None = setting(
        None,
        "A cloud's price for an hour of one chip. Unless set, the least published for a product.",
        examples=[2.5],
    )
    rent_design: str | None = setting(
        None,
        "The design that this rents. Unless set, the machine that recorded the jobs.",
        examples=["hgx-h100"],
    )
    backlog: float = setting(
        2.0, "Chips that waiting jobs ask for, as a multiple of the cluster.", ASSUMED, gt=0, le=100
    )
    largest_job: float = setting(
        0.5,
        "Jobs above this share of the cluster are left out. Unless set, 1 where they are over a "
        "fifth of the work.",
        ASSUMED,
        gt=0,
        le=1,
    )
    warmup: Seconds | None = setting(
        None,
        "Time discarded. Unless set, 20d; less for short jobs, more on a large cluster.",
        examples=["20d"],
    )
    period: Annotated[Seconds, Field(gt=0)] | None = setting(
        None,
        "Time measured. Unless set, 60d, or less for short jobs or a large cluster.",
        examples=["60d"],
    )
    precision: float = setting(
        0.01, "Seeds are added until differences in cost are known to this share.", gt=0, le=1
    )
    low_comm_share: Share = setting(0.1, "The least plausible jobs.comm_share.", ASSUMED)
    high_comm_share: Share = setting(0.5, "The most.", ASSUMED)

    @property
    def allowance(self) -> Allowance | None:
        if not (self.budget_usd or self.megawatts):
            return None
        return Allowance(self.budget_usd or math.inf, (self.megawatts or math.inf) * 1e6)

    @field_validator("designs")
    @classmethod
    def _distinct(cls, designs: tuple[DeclaredDesign, ...]) -> tuple[DeclaredDesign, ...]:
        DESIGNS.check(len(designs), "the list")
        for name, uses in Counter(design.name for design in designs).items():
            if uses > 1:
                raise InputError(f"two designs are named {name!r}; rename one")
        return designs


class CompareSections(Section):
    """The tables that only a measurement of capacity reads."""

    compare: Compare = Compare()
