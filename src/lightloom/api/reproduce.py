"""Published figures, beside ours."""

from dataclasses import dataclass

from lightloom import checks
from lightloom.studies.claims import halley, halley_machine, llama3, morphlux, tpu_v4
from lightloom.studies.claims.claim import Claim


@dataclass(frozen=True, slots=True)
class Reproduction:
    claims: list[Claim]


def reproduce(*, seed: int = 0) -> Reproduction:
    """Work out each published figure afresh. All but the two timings repeat under one `seed`."""
    seed = checks.whole(seed, "--seed")
    papers = (halley, halley_machine, morphlux, tpu_v4, llama3)
    return Reproduction([claim for paper in papers for claim in paper.claims(seed)])
