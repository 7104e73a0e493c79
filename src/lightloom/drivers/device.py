"""What the reconciler needs of a circuit switch or an interposer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from lightloom.errors import LightloomError


@dataclass(frozen=True, slots=True)
class Faulty:
    """A valid connection that the hardware cannot make, and the device's own word for why."""

    reason: str


Status = Literal["connected", "pending", "failed"] | Faulty
"""`pending` is on its way in or out. `failed` passes no light, or only one way, until deleted."""


class CrossConnect(NamedTuple):
    """A duplex link between two ports, in either order.

    A driver whose device has one-way connections makes two for each of these, and reads them back
    as one. `name` is empty when it is read from a device that keeps no names.
    """

    name: str
    a: str
    b: str


class DeviceError(LightloomError):
    """A read or a write failed or timed out. A write may have taken effect all the same."""


class Device(Protocol):
    """One device. Calls never overlap, except `close`, and each ends within the timeout.

    A driver connects on first use, and again after an error; making one touches no network. It
    neither retries nor compares: the reconciler reads the state back after every write.
    """

    blocking: bool
    """Whether calls wait on anything, and so need a thread."""

    def read(self) -> Mapping[CrossConnect, Status]:
        """Every connection, whoever made it. A failed read raises `DeviceError`."""

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        """Delete `remove`, given as `read` gave them, and then create `add`. Touch nothing else."""

    def close(self) -> None:
        """Drop the session."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """How to reach one real device. It is a driver's only argument."""

    name: str
    host: str
    port: int
    timeout_s: float = 30.0
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    """gNMI: the authority that signed the device's certificate; the usual public ones if None."""
    cert_file: Path | None = None
    """gNMI: our own certificate, with `key_file`."""
    key_file: Path | None = None
    """The private key of `cert_file`, or of the SSH user."""
    tls_name: str | None = None
    """gNMI: the name in the device's certificate, if it is not `host`."""
    known_hosts: Path | None = None
    """NETCONF: an OpenSSH known_hosts file that holds the device's key."""
    size: int | None = None
    """Polatis: N, for ingress ports 1 to N and egress ports N+1 to 2N. Ports are named 1 to N."""
