"""Synthetic demand. `size` is what one port sends, on average, in any unit."""

import numpy as np

from lightloom.arrays import Floats
from lightloom.errors import InputError
from lightloom.seeds import stream


def generate(pattern: str, ports: int, size: float, skew: float, seed: int) -> Floats:
    """The matrix of the pattern that has this name."""
    match pattern:
        case "ring":
            return ring_allreduce(ports, size)
        case "all-to-all":
            return all_to_all(ports, size)
        case "experts":
            return skewed_experts(ports, size, skew, seed)
        case "sparse":
            return sparse_flows(ports, size, seed)
    raise InputError(f"pattern {pattern!r} is not known: use ring, all-to-all, experts or sparse")


def ring_allreduce(ports: int, size: float) -> Floats:
    """A ring AllReduce of a buffer of `size`: each port sends 2(n-1)/n of it to the next."""
    return np.roll(np.eye(ports), 1, axis=1) * (2 * (ports - 1) / ports * size)


def all_to_all(ports: int, size: float) -> Floats:
    """Each port has an equal share of `size` for every port, and keeps its own."""
    return (1 - np.eye(ports)) * (size / ports)


def skewed_experts(ports: int, size: float, skew: float = 1.0, seed: int = 0) -> Floats:
    """Each port routes 32 tokens a port to experts whose popularity follows Zipf's law."""
    random = stream(seed, "expert traffic")
    popularity = random.permutation(np.arange(1.0, ports + 1) ** -skew)
    tokens = 32 * ports
    routed = random.multinomial(tokens, popularity / popularity.sum(), size=ports)
    return np.asarray((1 - np.eye(ports)) * routed * (size / tokens))


def sparse_flows(ports: int, size: float, seed: int = 0) -> Floats:
    """Each port has 4 large flows with 70% of its traffic, and 12 small ones, each within 30%."""
    random = stream(seed, "sparse traffic")
    demand = np.zeros((ports, ports))
    for share in [0.7 / 4] * 4 + [0.3 / 12] * 12:
        flows = size * share * random.uniform(0.7, 1.3, ports)
        demand[np.arange(ports), random.permutation(ports)] += flows
    return demand
