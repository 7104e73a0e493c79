"""Handing a Controller's state to the checker."""

from dataclasses import replace

from lightloom.control.controller import Controller
from lightloom.machine.checker import SliceView, Violation, check
from lightloom.machine.composite import AcrossPods


def audit(controller: Controller) -> list[Violation]:
    """Check every slice against the hardware and against what it asked for."""
    views, strays = [], []
    size = controller.geometry.server_chips
    for name, slice_ in controller.slices.items():
        placement, request = slice_.placement, slice_.request
        running = slice_.state not in ("broken", "unwiring")
        parts = placement.parts if isinstance(placement, AcrossPods) else (placement,)
        for part in parts:
            will_do = part is not placement or not request.shapes or part.shape in request.shapes
            view = SliceView.of(name, part.shape if will_do else request.shapes[0], part, running)
            views.append(replace(view, group_chips=request.group_chips))
        sizes = {len(view.chips) for view in views[-len(parts) :]}
        if sizes != {request.chips / len(parts)} or (len(parts) > 1 and not request.may_split):
            strays.append(Violation("chip", f"{name}: it is not the chips or parts it asked for"))
        own = [server * size + chip for server in request.servers for chip in range(size)]
        if own and own != sorted(views[-1].chips):
            strays.append(Violation("chip", f"{name}: it has other chips than its servers'"))
    return strays + check(controller.geometry, views, controller.outages.faults.values())
