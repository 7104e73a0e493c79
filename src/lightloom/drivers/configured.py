"""Opening the driver that the settings give to each device."""

import os
import ssl
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from lightloom.drivers.device import Device, Endpoint
from lightloom.drivers.port_rules import PortMap, Sides, refuse_forbidden
from lightloom.drivers.simulated import SimulatedDevice, SimulatedInFile
from lightloom.drivers.wrappers import DryRun, Renamed
from lightloom.errors import InputError
from lightloom.scenario.live import Devices, RealDevice

_USUAL_PORTS = {"gnmi": 9339, "polatis": 830}
_UNUSED_KEYS = {"gnmi": ("known_hosts",), "polatis": ("ca_file", "cert_file", "tls_name")}


@dataclass(frozen=True, slots=True)
class Socket:
    """A place in the fabric that a device fills."""

    name: str
    ports: Sequence[str]
    """The fabric's names for its ports, in the order that numbers them from 1."""
    fields: Mapping[str, object]
    """What an address may mention, such as `rack` and `host`."""
    set_aside: Sequence[str] = ()
    """Further ports, which go by the device's own names."""
    joins: Sequence[Sides] = ()
    """What ordinary use asks of it, which a dry run checks at the start."""


def entry_for(settings: Devices, name: str) -> RealDevice | None:
    """The first entry that matches a device, or None if it is simulated."""
    return next((entry for entry in settings.real if fnmatchcase(name, entry.name)), None)


def open_devices(
    settings: Devices,
    sockets: Sequence[Socket],
    owner: str,
    folder: Path = Path(),
    show_write: Callable[[str], None] | None = None,
) -> dict[str, Device]:
    """Make each socket's driver, without connecting. Entries' files are found from `folder`.

    With `show_write`, nothing is ever written, and it is told what would have been. The real
    devices are then asked at once whether they can join the ports that the entries give them.
    """
    for each in settings.real:
        if not any(entry_for(settings, socket.name) is each for socket in sockets):
            raise InputError(
                f"devices.real: {each.name!r} matches no device that an earlier entry left: "
                "use a name like pod0.w12 or r3.s5, or a pattern like r*.s*"
            )
    devices: dict[str, Device] = {}
    taken: dict[tuple[str, int], str] = {}
    checked: set[str] = set()
    maps: list[PortMap] = []
    for socket in sockets:
        entry = entry_for(settings, socket.name)
        device: Device
        if entry is None:
            device = _simulated(settings, socket.name, dry_run=show_write is not None)
            ports = None
        else:
            endpoint = _endpoint(entry, socket, settings.timeout, folder)
            if (
                other := taken.setdefault((endpoint.host, endpoint.port), socket.name)
            ) != socket.name:
                raise InputError(
                    f"devices.real gives {other} and {socket.name} the one address "
                    f"{endpoint.host}:{endpoint.port}: give each its own"
                )
            if entry.name not in checked:
                _check_credentials(entry, endpoint)
                checked.add(entry.name)
            device, ports = _driver(entry, endpoint), _port_names(entry, socket)
            maps.append(PortMap(socket.name, device, ports, socket.joins))
        if show_write:
            device = DryRun(socket.name, device, show_write)
        devices[socket.name] = device if ports is None else Renamed(device, ports, owner)
    if show_write:
        refuse_forbidden(maps)
    return devices


def _simulated(settings: Devices, name: str, dry_run: bool) -> Device:
    folder = settings.simulated_folder
    if folder is None:
        return SimulatedDevice(settings.simulated_delay)
    try:
        if not dry_run:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"devices.simulated_folder {folder}: {error.strerror}; name another"
        ) from None
    return SimulatedInFile(folder / f"{name}.json", settings.simulated_delay)


def _driver(entry: RealDevice, endpoint: Endpoint) -> Device:
    device: Device
    if entry.protocol == "gnmi":
        # gRPC would print a plain line into the JSON log at every failed handshake.
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
        from lightloom.drivers.gnmi import GnmiDevice

        device = GnmiDevice(endpoint)
    else:
        from lightloom.drivers.polatis import PolatisDevice

        device = PolatisDevice(endpoint)
    return device


def _endpoint(entry: RealDevice, socket: Socket, timeout_s: float, folder: Path) -> Endpoint:
    where = f"devices.real, for {socket.name}"
    fields = {"name": socket.name, **socket.fields}
    address = _filled(entry.address, fields, where)
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or port == 0 or parts.netloc != address or "@" in address or " " in address:
        raise InputError(f"{where}: the address {address!r} is not of the form host or host:port")
    password = os.environ.get(entry.password_env) if entry.password_env else None
    if entry.password_env and not password:
        raise InputError(f"{where}: the variable {entry.password_env} is not set; export it")

    def file(path: Path | None) -> Path | None:
        found = path and folder / path.expanduser()
        if found and not found.is_file():
            raise InputError(f"{where}: {found} is not a file; correct its path")
        return found

    return Endpoint(
        name=socket.name,
        host=host,
        port=port or _USUAL_PORTS[entry.protocol],
        timeout_s=timeout_s,
        username=entry.username,
        password=password,
        ca_file=file(entry.ca_file),
        cert_file=file(entry.cert_file),
        key_file=file(entry.key_file),
        tls_name=entry.tls_name and _filled(entry.tls_name, fields, where),
        known_hosts=file(entry.known_hosts),
        size=entry.size,
    )


def _check_credentials(entry: RealDevice, endpoint: Endpoint) -> None:
    """Refuse at the start what would otherwise show only as a device that never answers."""
    where = f"devices.real, for {endpoint.name}"
    for key in _UNUSED_KEYS[entry.protocol]:
        if getattr(entry, key):
            raise InputError(f"{where}: {entry.protocol} makes no use of {key}; remove it")
    if entry.protocol == "polatis":
        if not (endpoint.password or endpoint.key_file):
            raise InputError(f"{where}: there is no way to log in; give password_env or key_file")
        return
    login = (endpoint.username or "") + (endpoint.password or "")
    if not (login.isascii() and login.isprintable()):
        raise InputError(f"{where}: gNMI takes a username and password in printable ASCII only")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if file := endpoint.ca_file:
            context.load_verify_locations(file)
        if file := endpoint.cert_file:
            context.load_cert_chain(file, endpoint.key_file, "")
    except OSError as error:
        raise InputError(
            f"{where}: {file} cannot be used ({error}); "
            "give certificates, and the unencrypted key of your own, in PEM"
        ) from None


def _port_names(entry: RealDevice, socket: Socket) -> dict[str, str]:
    where = f"devices.real, for {socket.name}"
    if unknown := entry.ports.keys() - set(socket.ports):
        remedy = f"use names like {socket.ports[0]}" if socket.ports else "remove `ports`"
        raise InputError(f"{where}: it has no port {min(unknown)!r}; {remedy}")
    pattern = entry.port_names or ("{number}" if entry.protocol == "polatis" else "{port}")
    names = {
        port: entry.ports.get(port) or _filled(pattern, {"port": port, "number": number}, where)
        for number, port in enumerate(socket.ports, 1)
    }
    if taken := set(socket.set_aside).intersection(names.values()):
        raise InputError(
            f"devices.schedules: port {min(taken)} of {socket.name} is cabled to a rack; "
            "set aside only ports that the fabric does not use"
        )
    names |= {port: port for port in socket.set_aside}
    [(commonest, uses)] = Counter(names.values()).most_common(1)
    if uses > 1:
        raise InputError(f"{where}: {uses} ports are called {commonest!r}; give each its own name")
    if entry.size and (past := set(names.values()) - set(map(str, range(1, entry.size + 1)))):
        raise InputError(
            f"{where}: port {min(past)!r} is not from 1 to {entry.size}; correct `size` or `ports`"
        )
    return names


def _filled(pattern: str, fields: Mapping[str, object], where: str) -> str:
    try:
        return pattern.format_map(fields)
    except (LookupError, ValueError, AttributeError, TypeError):
        known = ", ".join(f"{{{field}}}" for field in fields)
        raise InputError(f"{where}: {pattern!r} cannot be filled in; use only {known}") from None
