"""Handing a Controller's state to the checker."""

from lightloom.cluster.checker import SliceView, Violation, check
from lightloom.control.controller import Controller


def audit(controller: Controller) -> list[Violation]:
    """Check every slice against the hardware and against what it asked for."""
    views, strays = [], []
    size = controller.geometry.server_chips
    for name, slice_ in controller.slices.items():
        got, shapes = slice_.placement.shape, slice_.request.shapes
        asked = got if got in shapes or not shapes else shapes[0]
        running = slice_.state not in ("broken", "unwiring")
        views.append(SliceView.of(name, asked, slice_.placement, running))
        own = [server * size + chip for server in slice_.request.servers for chip in range(size)]
        if own and own != sorted(views[-1].chips):
            strays.append(Violation("chip", f"{name}: it has other chips than its servers'"))
    return strays + check(controller.geometry, views, controller.outages.faults.values())
