"""A gNMI server on loopback, which behaves as the Open Compute draft says a switch must."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pygnmi.spec.v080 import gnmi_pb2, gnmi_pb2_grpc

from tests.drivers.quirks import Quirks

PASSWORD = 'it\'s <a> "secret"'
_MODULE = "ocp-ocs-optical-switch-connections"
_FAN = {"name": "fan", "state": {"type": "FAN"}}


class Authority:
    """A certificate authority, whose files are in `folder`."""

    def __init__(self, folder):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self.file = self._sign("authority", self._key, x509.BasicConstraints(True, None), 1)

    def issue(self, name, days_left=1):
        """The files of a certificate and its key. `switch` is also good for 127.0.0.1."""
        key, key_file = ec.generate_private_key(ec.SECP256R1()), self._folder / f"{name}.key"
        key_file.write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
        )
        names = [x509.DNSName(name)]
        names += [x509.IPAddress(ip_address("127.0.0.1"))] * name.startswith("switch")
        return self._sign(name, key, x509.SubjectAlternativeName(names), days_left), key_file

    def _sign(self, name, key, extension, days_left):
        now = datetime.now(UTC)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(x509.Name.from_rfc4514_string("CN=authority"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=9))
            .not_valid_after(now + timedelta(days=days_left))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        file = self._folder / f"{name}.pem"
        file.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
        return file


class OcpSwitch(Quirks, gnmi_pb2_grpc.gNMIServicer):
    """`style` is how a Get is answered: as a `tree`, a `wrapped` tree, `entries` or `leaves`."""

    def __init__(self, authority, certificate=None, clients_of=None):
        self.behave()
        self.connections = {}
        self.two_way, self.style, self.has_model = True, "tree", True
        self.groups = {}
        """Each port group's ports, direction and peers. With none, any two ports can be joined."""
        self.stuck = {}
        """For some ports, why their connections are FAILED."""
        self.new_status, self.raw_answer, self.calls = "CONNECTED", None, 0
        self._authority, self.port = authority, 0
        chain, key = (file.read_bytes() for file in certificate or authority.issue("switch"))
        self._credentials = grpc.ssl_server_credentials(
            [(key, chain)], clients_of and clients_of.file.read_bytes(), bool(clients_of)
        )
        self.start()

    def start(self):
        self._server = grpc.server(ThreadPoolExecutor(4))
        gnmi_pb2_grpc.add_gNMIServicer_to_server(self, self._server)
        self.port = self._server.add_secure_port(f"127.0.0.1:{self.port}", self._credentials)
        self._server.start()

    def stop(self):
        self.may_write.set()
        self._server.stop(0).wait()

    def cold_boot(self):
        self.stop()
        self.connections = {}
        self.start()

    def entry(self, name):
        return {
            "name": name,
            "protocol": "gnmi",
            "address": f"127.0.0.1:{self.port}",
            "ca_file": str(self._authority.file),
            "username": "admin",
            "password_env": "SWITCH_PASSWORD",
            "port_names": "{number}",
        }

    def plant(self, a, b, name="theirs"):
        self.connections[name] = (str(a), str(b), "CONNECTED")

    def lit(self):
        """The pairs of ports between which light passes both ways."""
        ways = {
            (a, b) for a, b, status in self.connections.copy().values() if status == "CONNECTED"
        }
        return {tuple(sorted(way)) for way in ways if self.two_way or way[::-1] in ways}

    def Get(self, request, context):
        self._admit(context)
        [asked] = request.path
        where = "/".join(element.name for element in asked.elem)
        if request.encoding != gnmi_pb2.JSON_IETF:
            context.abort(grpc.StatusCode.UNIMPLEMENTED, "only JSON_IETF")
        if not self.has_model:
            context.abort(grpc.StatusCode.NOT_FOUND, "no such path")
        if where == "connections":
            self.reads += 1
            if self.unreadable:
                context.abort(grpc.StatusCode.INTERNAL, "the database is busy")
            return self._list(asked, context)
        if where == "components":
            ports = [
                {"name": port, "port:ocp-ocs-port": {"state": {"group": name}}}
                for name, (members, _, _) in self.groups.items()
                for port in members
            ]
            return _answer([_json(asked, {"openconfig-platform:component": [_FAN, *ports]})])
        assert where == "optical-switch/state"
        return self._state(asked)

    def Set(self, request, context):
        """It is one transaction, with deletions first."""
        self._admit(context)
        gone = [_key(each) for each in request.delete]
        new = [(_key(each.path), json.loads(each.val.json_ietf_val)) for each in request.update]
        self.writes.append(gone + [name for name, _ in new])
        self.may_write.wait()
        after = self.connections.copy()
        for name in () if self.ignores_deletions else gone:
            after.pop(name, None)
        for name, value in new:
            config = value["config"]
            a, b = config["input-port-name"], config["output-port-name"]
            if config["name"] != name or self.rejects in (a, b) or not self._may_join(a, b):
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"cannot join {a} to {b}")
            held = any(
                status != "INVALID" and ({a, b} & {x, y} if self.two_way else a == x or b == y)
                for other, (x, y, status) in after.items()
                if other != name
            )
            if self.drops not in (a, b):
                after[name] = (a, b, "INVALID" if held else self.new_status)
        self.connections = after
        if self.errs_after_writing:
            context.abort(grpc.StatusCode.INTERNAL, "something went wrong")
        return gnmi_pb2.SetResponse()

    def _admit(self, context):
        self.calls += 1
        given = dict(context.invocation_metadata())
        if (given.get("username"), given.get("password")) != ("admin", PASSWORD):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong login")

    def _may_join(self, source, target):
        return not self.groups or any(
            source in near and target in far and (peers is None or name in peers)
            for near, one, peers in self.groups.values()
            for name, (far, other, _) in self.groups.items()
            if not one.startswith("OUTPUT") and not other.startswith("INPUT")
        )

    def _state(self, asked):
        groups = [
            {"name": name, "direction": direction}
            | ({"connection-groups": [{"peer-name": each} for each in peers]} if peers else {})
            for name, (_, direction, peers) in self.groups.items()
        ]
        if self.style != "leaves":
            return _answer([_json(asked, {"bidirectional": self.two_way, "port-groups": groups})])
        step, leaves = gnmi_pb2.PathElem, []
        for name, (_, direction, peers) in self.groups.items():
            group = step(name="port-groups", key={"name": name})
            leaves.append(([group, step(name="direction")], direction))
            for peer in peers or ():
                entry = step(name="connection-groups", key={"peer-name": peer})
                leaves.append(([group, entry, step(name="peer-name")], peer))
        leaves.append(([step(name="bidirectional")], self.two_way))
        return _answer([_json(gnmi_pb2.Path(elem=at), value) for at, value in leaves], asked)

    def _list(self, asked, context):
        if self.raw_answer is not None:
            value = gnmi_pb2.TypedValue(json_ietf_val=self.raw_answer)
            return _answer([gnmi_pb2.Update(path=asked, val=value)])
        rows = []
        for name, (a, b, status) in self.connections.copy().items():
            config = {"name": name, "input-port-name": a, "output-port-name": b}
            state = {**config, "status": status}
            if reason := self.stuck.get(a) or self.stuck.get(b):
                state |= {"status": "FAILED", "status-reason": reason}
            rows.append({"name": name, "config": config, "state": state})
        if self.style == "tree":
            return _answer([_json(asked, {f"{_MODULE}:port-connection": rows} if rows else {})])
        if self.style == "wrapped":
            return _answer([_json(asked, {f"{_MODULE}:connections": {"port-connection": rows}})])
        if not rows:
            context.abort(grpc.StatusCode.NOT_FOUND, "no data")
        if self.style == "entries":
            return _answer([_json(_below(row["name"]), row) for row in rows], asked)
        leaves = [
            gnmi_pb2.Update(
                path=_below(row["name"], part, leaf), val=gnmi_pb2.TypedValue(string_val=text)
            )
            for row in rows
            for part in ("config", "state")
            for leaf, text in row[part].items()
        ]
        return _answer(leaves, asked)


def _key(path):
    assert [element.name for element in path.elem] == ["connections", "port-connection"]
    return path.elem[1].key["name"]


def _below(name, *rest):
    entry = gnmi_pb2.PathElem(name="port-connection", key={"name": name})
    return gnmi_pb2.Path(elem=[entry, *(gnmi_pb2.PathElem(name=each) for each in rest)])


def _json(path, value):
    return gnmi_pb2.Update(
        path=path, val=gnmi_pb2.TypedValue(json_ietf_val=json.dumps(value).encode())
    )


def _answer(updates, prefix=None):
    return gnmi_pb2.GetResponse(notification=[gnmi_pb2.Notification(prefix=prefix, update=updates)])
