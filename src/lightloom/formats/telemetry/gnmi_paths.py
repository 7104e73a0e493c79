"""The leaves of a gNMI message or of a JSON tree, each with its path."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

_LIST_KEYS = {"component": "name", "channel": "index", "threshold": "severity", "interface": "name"}
# A step of a gNMI path. A key may hold slashes, as in `component[name=Ethernet1/1]`.
_STEP = re.compile(r"([^/\[\]]+)(?:\[[^=\[\]]*=([^\[\]]*)\])?")
_HOLDERS = ("transceiver", "optical-channel", "interface")
# Channel, threshold, which of _HOLDERS it is in, the last two steps, and the value. A plain tuple,
# since the garbage collector would scan every kept path again and again.
Leaf = tuple[str | None, str, str, str, str, object]


@dataclass(frozen=True, slots=True)
class _Path:
    """Where a value lies: the containers above it, and the key of each list on the way."""

    steps: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)

    def down(self, step: str, key: object = None) -> "_Path":
        step = step.rpartition(":")[2]
        keys = self.keys if key is None else {**self.keys, step: str(key)}
        return _Path((*self.steps, step), keys)

    def ending_in(self, value: object, counters: Collection[str]) -> Leaf:
        """A counter is given as the instant value of a container of its name."""
        parent, leaf = ("", *self.steps)[-2:]
        if leaf in counters:
            parent, leaf = leaf, "instant"
        channel, threshold = self.keys.get("channel"), self.keys.get("threshold", "")
        holder = next((step for step in self.steps if step in _HOLDERS), "")
        return channel, threshold, holder, parent, leaf, value

    def is_of_a_port(self) -> bool:
        """Protocols such as LLDP have lists of interfaces too, and subinterfaces have states."""
        steps = [step for step in self.steps if step not in ("", "data", "interfaces")]
        if "interface" not in self.keys or steps[0] != "interface":
            return False
        return steps[1:2] in (["state"], ["config"]) or (
            steps[1:3] == ["ethernet", "state"] and steps[-1] != "enabled"
        )


def message_leaves(message: dict[str, object]) -> Iterator[tuple[_Path, object]]:
    updates, tags, values = (message.get(key) for key in ("updates", "tags", "values"))
    if isinstance(tags, dict) and isinstance(values, dict):
        # An event has the keys of its path in tags such as `component_name`.
        for name, value in values.items():
            path = _Path()
            for step in name.split("/"):
                bare = step.rpartition(":")[2]
                path = path.down(step, tags.get(f"{bare}_{_LIST_KEYS.get(bare)}"))
            yield from _leaves(value, path)
        return
    if not isinstance(updates, list):
        yield from _leaves(message, _Path())
        return
    for update in updates:
        if isinstance(update, dict) and isinstance(update.get("values"), dict):
            path = _Path()
            for step, key in _STEP.findall(f"{message.get('prefix', '')}/{update.get('Path', '')}"):
                path = path.down(step, key or None)
            for value in update["values"].values():
                yield from _leaves(value, path)


def _leaves(node: object, path: _Path) -> Iterator[tuple[_Path, object]]:
    if not isinstance(node, dict):
        yield path, node
        return
    if (node or path.steps[-1:] == ("instant",)) and node.keys() <= {"digits", "precision"}:
        # gNMI's Decimal64, from which a part that is 0 is left out.
        yield path, f"{node.get('digits', 0)}e-{node.get('precision', 0)}"
        return
    for name, child in node.items():
        key = _LIST_KEYS.get(name.rpartition(":")[2])
        for item in child if isinstance(child, list) else [child]:
            label = None
            if key and isinstance(item, dict):
                holders = (item, item.get("state"), item.get("config"))
                label = next(
                    (at[key] for at in holders if isinstance(at, dict) and key in at), None
                )
            yield from _leaves(item, path.down(name, label))
