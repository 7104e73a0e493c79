"""A Polatis switch, over NETCONF.

Its `pair` carries light one way, from an ingress 1 to N to an egress N+1 to 2N. Our port `p` is
ingress `p` with egress `N+p`, so a cross-connect is two pairs. The vendor's model is
`optical-switch`, of revision 2017-08-04 or later.
"""

import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from xml.etree import ElementTree

import paramiko  # type: ignore[import-untyped]
from ncclient import manager  # type: ignore[import-untyped]
from ncclient.operations import RPCError  # type: ignore[import-untyped]
from ncclient.transport import AuthenticationError, SSHSession  # type: ignore[import-untyped]

from lightloom.drivers.batches import RejectedError, write_what_it_takes
from lightloom.drivers.device import CrossConnect, DeviceError, Endpoint, Faulty, Status

_NETCONF = "urn:ietf:params:xml:ns:netconf:base:1.0"
_POLATIS = "http://www.polatis.com/yang/optical-switch"
_SSH_PORT = 22
_PORT_STATUSES = f'<port-config xmlns="{_POLATIS}"><port><port-id/><status/></port></port-config>'
_DARK = ("DISABLED", "FAILED")
"""The other two statuses pass light: ENABLED, and UNSUPPORTED for a port with no shutter."""


class _Session(SSHSession):  # type: ignore[misc]
    def load_known_hosts(self, filename: str | None = None) -> None:
        """ncclient would trust the user's own known_hosts. With none, it asks us of every key."""


class PolatisDevice:
    blocking = True

    def __init__(self, endpoint: Endpoint) -> None:
        assert endpoint.size and endpoint.known_hosts
        self._endpoint, self._size = endpoint, endpoint.size
        self._socket: socket.socket | None = None
        self._netconf: manager.Manager | None = None
        self._ingresses: dict[CrossConnect, list[int]] = {}
        """The pairs behind each connection of the last read."""

    def read(self) -> Mapping[CrossConnect, Status]:
        with self._session() as netconf:
            # A port's status is not configuration, so get-config would leave it out.
            reply = netconf.get([_cross_connects(""), _PORT_STATUSES])
        pairs, dark = self._parse(reply.xml)
        self._ingresses = {}
        for source, target in pairs.items():
            a, b = sorted((source, target))
            self._ingresses.setdefault(CrossConnect("", str(a), str(b)), []).append(source)
        return {each: self._status(ingresses, dark) for each, ingresses in self._ingresses.items()}

    def apply(self, remove: Sequence[CrossConnect], add: Sequence[CrossConnect]) -> None:
        deletions = [
            "".join(_pair("delete", ingress) for ingress in self._ingresses[each])
            for each in remove
        ]
        # Unlike a merge, `create` cannot take over a pair that was made since the last read.
        creations = [
            _pair("create", a, self._size + b) + _pair("create", b, self._size + a)
            for a, b in ((int(each.a), int(each.b)) for each in add)
        ]
        with self._session() as netconf:
            # An ingress is a pair's key, so one edit cannot both delete and create it.
            try:
                write_what_it_takes(deletions, lambda pairs: _edit(netconf, pairs))
            except RejectedError:
                write_what_it_takes(creations, lambda pairs: _edit(netconf, pairs))
                raise
            write_what_it_takes(creations, lambda pairs: _edit(netconf, pairs))

    def close(self) -> None:
        """Whatever waits on the socket then fails, and paramiko's thread frees it and ends."""
        link, self._socket, self._netconf = self._socket, None, None
        if link:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _session(self) -> Iterator[manager.Manager]:
        """One deadline covers the whole call, since ncclient's own leave out logging in."""
        timeout_s, started_s = self._endpoint.timeout_s, monotonic()
        watchdog = threading.Timer(timeout_s, self.close)
        watchdog.start()
        try:
            netconf = self._netconf
            yield netconf if netconf and netconf.connected else self._connect()
        except RejectedError:
            raise
        # ncclient passes on whatever its transport and its parser raise.
        except Exception as error:
            self.close()
            late = monotonic() - started_s >= timeout_s
            problem = f"no answer within {timeout_s:g} s" if late else _one_line(error)
            raise DeviceError(problem) from error
        finally:
            watchdog.cancel()

    def _connect(self) -> manager.Manager:
        self.close()
        endpoint, handler = self._endpoint, manager.make_device_handler(None)
        session = _Session(handler)
        link = socket.create_connection((endpoint.host, endpoint.port), endpoint.timeout_s)
        self._socket = link
        try:
            session.connect(
                endpoint.host,
                sock=link,
                timeout=endpoint.timeout_s,
                unknown_host_cb=lambda *_: self._trusts(session.transport.get_remote_server_key()),
                username=endpoint.username,
                password=endpoint.password,
                key_filename=endpoint.key_file and str(endpoint.key_file),
                allow_agent=False,
                look_for_keys=False,
            )
        except AuthenticationError as error:
            raise DeviceError(f"it would not let {endpoint.username} log in: {error}") from error
        self._netconf = netconf = manager.Manager(session, handler, timeout=endpoint.timeout_s)
        return netconf

    def _trusts(self, key: paramiko.PKey) -> bool:
        host, port, file = self._endpoint.host, self._endpoint.port, self._endpoint.known_hosts
        name = host if port == _SSH_PORT else f"[{host}]:{port}"
        known = paramiko.HostKeys(str(file))
        # As in OpenSSH, an entry without a port serves where there is none with it.
        if not known.check(name if known.lookup(name) else host, key):
            raise DeviceError(
                f"its host key ({key.get_name()} {key.fingerprint}) is not the one for {name} "
                f"in {file}"
            )
        return True

    def _status(self, ingresses: Sequence[int], dark: Mapping[int, str]) -> Status:
        if len(ingresses) != 2:
            return "failed"
        ports = sorted(port for ingress in ingresses for port in (ingress, self._size + ingress))
        reason = ", ".join(f"port {port} is {dark[port]}" for port in ports if port in dark)
        return Faulty(reason) if reason else "connected"

    def _parse(self, reply: str) -> tuple[dict[int, int], dict[int, str]]:
        """For each of our ports that sends light, the port that gets it; and the dark ports."""
        size = self._size
        try:
            data = ElementTree.fromstring(reply).find("{*}data")
            if data is None:
                raise DeviceError("its answer to a read has no data")
            pairs = {
                int(pair.findtext("{*}ingress", "")): int(pair.findtext("{*}egress", ""))
                for pair in data.iterfind("{*}cross-connects/{*}pair")
            }
            dark = {
                int(port.findtext("{*}port-id", "")): status
                for port in data.iterfind("{*}port-config/{*}port")
                if (status := port.findtext("{*}status", "").strip()) in _DARK
            }
        except (ElementTree.ParseError, ValueError) as error:
            raise DeviceError(f"its answer to a read is not pairs and ports: {error}") from error
        for ingress, egress in pairs.items():
            if not 1 <= ingress <= size < egress <= 2 * size:
                raise DeviceError(
                    f"it joins ingress {ingress} to egress {egress}, "
                    f"which a switch of size {size} cannot: correct `size`"
                )
        return {ingress: egress - size for ingress, egress in pairs.items()}, dark


def _edit(netconf: manager.Manager, pairs: Sequence[str]) -> None:
    body = _cross_connects("".join(pairs))
    try:
        netconf.edit_config(
            target="running",
            config=f'<nc:config xmlns:nc="{_NETCONF}">{body}</nc:config>',
        )
    except RPCError as error:
        raise RejectedError(_one_line(error)) from error


def _cross_connects(pairs: str) -> str:
    return f'<cross-connects xmlns="{_POLATIS}">{pairs}</cross-connects>'


def _pair(operation: str, ingress: int, egress: int | None = None) -> str:
    target = "" if egress is None else f"<egress>{egress}</egress>"
    return f'<pair nc:operation="{operation}"><ingress>{ingress}</ingress>{target}</pair>'


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__
