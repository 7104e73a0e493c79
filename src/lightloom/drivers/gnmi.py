"""A switch or an interposer of the Open Compute model (draft 0.8), over gNMI with TLS."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from time import monotonic
from typing import Any

import grpc  # type: ignore[import-untyped]
from pygnmi.spec.v080 import gnmi_pb2, gnmi_pb2_grpc  # type: ignore[import-untyped]

from lightloom.drivers.batches import RejectedError, write_what_it_takes
from lightloom.drivers.device import CrossConnect, DeviceError, Endpoint, Faulty, Status
from lightloom.drivers.gnmi_tree import Entry, entries, path
from lightloom.drivers.port_rules import PortGroup, PortRules

_BACK = "_back"
"""Ends the name of a cross-connect's second half, on a device whose connections are one-way."""
_STATUSES: dict[object, Status] = {"CONNECTED": "connected", "INVALID": "failed"}
_GRAVITY: dict[Status, int] = {"connected": 0, "pending": 1, "failed": 3}
"""Which half speaks for a one-way pair. `Faulty` counts 2."""
_REJECTIONS = (
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.FAILED_PRECONDITION,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.ALREADY_EXISTS,
    grpc.StatusCode.ABORTED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
)
_CHANNEL_OPTIONS = (
    # A shared pool would hand a new channel the old one's reconnection backoff.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 64 << 20),
)


@dataclass(frozen=True, slots=True)
class _Connection:
    """One `port-connection`."""

    source: str
    target: str
    status: Status


class GnmiDevice:
    blocking = True

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        login = (("username", endpoint.username), ("password", endpoint.password))
        self._login = [(key, value) for key, value in login if value]
        self._channel: grpc.Channel | None = None
        self._deadline_s = 0.0
        self._names: dict[CrossConnect, list[str]] = {}
        """The device's connections behind each cross-connect of the last read."""

    def read(self) -> Mapping[CrossConnect, Status]:
        with self._session() as stub:
            # This first read also shows that the device has the model, so that NOT_FOUND from the
            # second can only mean an empty list.
            two_way, _ = self._abilities(stub)
            found = entries(self._get(stub, "connections"), "connections", "port-connection")
        connections = {name: _connection(name, entry) for name, entry in found.items()}
        self._names, statuses = {}, {}
        for name in sorted(connections):
            if (first := connections.pop(name, None)) is None:
                continue
            names, status = [name], first.status if two_way else "failed"
            back = connections.get(name + _BACK)
            if back and (back.target, back.source) == (first.source, first.target):
                names.append(name + _BACK)
                del connections[name + _BACK]
                status = max(first.status, back.status, key=lambda each: _GRAVITY.get(each, 2))
            each = CrossConnect(name, first.source, first.target)
            self._names[each], statuses[each] = names, status
        return statuses

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        with self._session() as stub:
            two_way, groups = self._abilities(stub) if add else (True, {})
            # The list of components is long, and is needed only if the order of two ports matters.
            pairs = product(groups.values(), repeat=2)
            ordered = any(
                one.why_not_to(other) and not other.why_not_to(one) for one, other in pairs
            )
            rules = PortRules(two_way, self._ports(stub, groups) if ordered else {})
            changes = [
                gnmi_pb2.SetRequest(delete=map(_path_of, self._names[each])) for each in remove
            ]
            for name, a, b in add:
                if rules.why_not_from(a, b):
                    a, b = b, a
                halves = [(name, a, b)] if two_way else [(name, a, b), (name + _BACK, b, a)]
                changes.append(gnmi_pb2.SetRequest(update=[_update(*half) for half in halves]))
            write_what_it_takes(changes, lambda batch: self._set(stub, batch))

    def port_rules(self) -> PortRules:
        with self._session() as stub:
            two_way, groups = self._abilities(stub)
            return PortRules(two_way, self._ports(stub, groups))

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()

    @contextmanager
    def _session(self) -> Iterator[gnmi_pb2_grpc.gNMIStub]:
        self._deadline_s = monotonic() + self._endpoint.timeout_s
        try:
            self._channel = channel = self._channel or self._open()
            yield gnmi_pb2_grpc.gNMIStub(channel)
        except grpc.RpcError as error:
            self.close()
            raise DeviceError(self._problem(error)) from error
        except OSError as error:
            raise DeviceError(f"{error.filename} cannot be read: {error.strerror}") from error

    def _open(self) -> grpc.Channel:
        endpoint = self._endpoint
        files = (endpoint.ca_file, endpoint.key_file, endpoint.cert_file)
        credentials = grpc.ssl_channel_credentials(*(file and file.read_bytes() for file in files))
        named = [("grpc.ssl_target_name_override", endpoint.tls_name)] if endpoint.tls_name else []
        host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
        target = f"dns:///{host}:{endpoint.port}"
        return grpc.secure_channel(target, credentials, [*_CHANNEL_OPTIONS, *named])

    def _call(self, method: grpc.UnaryUnaryMultiCallable, request: object) -> Any:
        return method(request, timeout=self._deadline_s - monotonic(), metadata=self._login)

    def _get(self, stub: gnmi_pb2_grpc.gNMIStub, *names: str) -> Sequence[gnmi_pb2.Notification]:
        """Nothing, if the device says that nothing is there."""
        request = gnmi_pb2.GetRequest(path=[path(*names)], encoding=gnmi_pb2.JSON_IETF)
        try:
            return list(self._call(stub.Get, request).notification)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
            return []

    def _set(self, stub: gnmi_pb2_grpc.gNMIStub, changes: Sequence[gnmi_pb2.SetRequest]) -> None:
        request = gnmi_pb2.SetRequest()
        for change in changes:
            request.MergeFrom(change)
        try:
            self._call(stub.Set, request)
        except grpc.RpcError as error:
            if error.code() in _REJECTIONS:
                raise RejectedError(self._problem(error)) from error
            raise

    def _abilities(self, stub: gnmi_pb2_grpc.gNMIStub) -> tuple[bool, dict[str, PortGroup]]:
        """Whether one connection carries light both ways, and the port groups."""
        state = self._get(stub, "optical-switch", "state")
        if not (leaves := entries(state, "optical-switch", "state").get("")):
            raise DeviceError("it has no /optical-switch/state, so it is not of the OCP model")
        groups = entries(state, "optical-switch", "state", "port-groups")
        return leaves.get("bidirectional", True) not in (False, "false"), _port_groups(groups)

    def _ports(
        self, stub: gnmi_pb2_grpc.gNMIStub, groups: Mapping[str, PortGroup]
    ) -> dict[str, PortGroup | None]:
        components = entries(self._get(stub, "components"), "components", "component")
        return {
            name: groups.get(str(component.get("ocp-ocs-port/state/group")))
            for name, component in components.items()
            if any(leaf.startswith("ocp-ocs-port/") for leaf in component)
        }

    def _problem(self, error: grpc.RpcError) -> str:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return f"no answer within {self._endpoint.timeout_s:g} s"
        return f"{error.code().name}: {' '.join((error.details() or '').split())[:400]}"


def _port_groups(groups: Mapping[str, Entry]) -> dict[str, PortGroup]:
    peers = {
        name: frozenset(str(value) for leaf, value in group.items() if leaf.endswith("/peer-name"))
        for name, group in groups.items()
    }
    # Draft 0.8.0 has INPUT-ONLY and OUTPUT-ONLY, which 0.8.2 calls INPUT and OUTPUT.
    return {
        name: PortGroup(
            name,
            as_input=group.get("direction") not in ("OUTPUT", "OUTPUT-ONLY"),
            as_output=group.get("direction") not in ("INPUT", "INPUT-ONLY"),
            peers=peers[name] if any(peers.values()) else None,
        )
        for name, group in groups.items()
    }


def _connection(name: str, entry: Entry) -> _Connection:
    source, target = (
        entry.get(f"state/{leaf}", entry.get(f"config/{leaf}"))
        for leaf in ("input-port-name", "output-port-name")
    )
    if not name or source is None or target is None:
        raise DeviceError(f"it lists a connection {name[:80]!r} without its name or its ports")
    status = str(entry.get("state/status")).rpartition(":")[2]
    if status == "FAILED":
        text = "".join(
            c if c.isprintable() else " " for c in str(entry.get("state/status-reason", ""))[:200]
        )
        return _Connection(
            str(source), str(target), Faulty(" ".join(text.split()) or "no reason given")
        )
    return _Connection(str(source), str(target), _STATUSES.get(status, "pending"))


def _path_of(name: str) -> gnmi_pb2.Path:
    found = path("connections", "port-connection")
    found.elem[-1].key["name"] = name
    return found


def _update(name: str, source: str, target: str) -> gnmi_pb2.Update:
    config = {"name": name, "input-port-name": source, "output-port-name": target}
    value = json.dumps({"name": name, "config": config}).encode()
    return gnmi_pb2.Update(path=_path_of(name), val=gnmi_pb2.TypedValue(json_ietf_val=value))
