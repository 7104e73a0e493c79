"""The fabrics, each in a module of its own behind `Fabric`. Add one with `register`."""

from lightloom.fabrics.domains import Domains
from lightloom.fabrics.fabric import Fabric
from lightloom.fabrics.ocs import Ocs
from lightloom.fabrics.photonic import Photonic
from lightloom.fabrics.static import Static
from lightloom.fabrics.switched import Switched
from lightloom.machine.spec import FabricName, ScaleUp

__all__ = ["FABRICS", "Fabric", "build_fabric", "register"]

FABRICS: dict[FabricName, type[Fabric]] = {}


def register(kind: type[Fabric]) -> None:
    FABRICS[kind.name] = kind


def build_fabric(spec: ScaleUp) -> Fabric:
    """The fabric that `spec` names, at its size. One that cannot be built raises `InputError`."""
    return FABRICS[spec.fabric](spec)


register(Switched)
register(Static)
register(Ocs)
register(Photonic)
register(Domains)
