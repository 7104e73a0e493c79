"""Reading the answer to a gNMI Get, which may be one JSON tree, single leaves, or any mixture."""

import json
from collections.abc import Iterable, Iterator, Mapping

from pygnmi.spec.v080 import gnmi_pb2  # type: ignore[import-untyped]

from lightloom.drivers.device import DeviceError

Entry = dict[str, object]
"""Leaves, by their path from a list's entry, such as `state/status` or `inner[key]/leaf`."""
_Steps = tuple[tuple[str, str], ...]
"""Each node's name without its module, and its key if it is an entry of a list."""
_KEYS = ("name", "peer-name")


def path(*names: str) -> gnmi_pb2.Path:
    return gnmi_pb2.Path(elem=[gnmi_pb2.PathElem(name=name) for name in names])


def entries(notifications: Iterable[gnmi_pb2.Notification], *place: str) -> dict[str, Entry]:
    """The entries of the list at `place`, by key. A container is one entry, whose key is empty."""
    found: dict[str, Entry] = {}
    for steps, value in _all_leaves(notifications):
        names = tuple(name for name, _ in steps)
        if names[0] != place[0]:
            raise DeviceError(f"it was asked for /{place[0]}, and gave /{names[0][:80]}")
        if names[: len(place)] == place:
            below = (f"{name}[{key}]" if key else name for name, key in steps[len(place) :])
            found.setdefault(steps[len(place) - 1][1], {})["/".join(below)] = value
    return found


def _all_leaves(notifications: Iterable[gnmi_pb2.Notification]) -> Iterator[tuple[_Steps, object]]:
    for notification in notifications:
        for update in notification.update:
            elements = (*notification.prefix.elem, *update.path.elem)
            steps = tuple((_bare(each.name), _key(each.key)) for each in elements)
            value = _value(update.val)
            # Some devices repeat the requested node around its contents.
            if steps and isinstance(value, dict) and list(map(_bare, value)) == [steps[-1][0]]:
                [value] = value.values()
            yield from _leaves(steps, value)


def _leaves(steps: _Steps, value: object) -> Iterator[tuple[_Steps, object]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves((*steps, (_bare(name), "")), inner)
    elif len(steps) < 2:
        raise DeviceError(f"it gave {str(value)[:80]!r} in place of a tree")
    elif isinstance(value, list):
        for item in value:
            key = _key(item) if isinstance(item, dict) else ""
            yield from _leaves((*steps[:-1], (steps[-1][0], key)), item)
    else:
        yield steps, value


def _key(leaves: Mapping[str, object]) -> str:
    return next((str(value) for name, value in leaves.items() if _bare(name) in _KEYS), "")


def _value(value: gnmi_pb2.TypedValue) -> object:
    kind = value.WhichOneof("value")
    if kind not in ("json_ietf_val", "json_val"):
        return getattr(value, kind) if kind else {}
    try:
        return json.loads(getattr(value, kind) or "{}")
    except ValueError as error:
        raise DeviceError(f"its answer is not JSON: {error}") from error


def _bare(name: str) -> str:
    return name.rpartition(":")[2]
