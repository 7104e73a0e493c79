"""netconfd behind an sshd of our own, on loopback, with all their files in one folder.

sshd's subsystem reaches netconfd through a relay in this process, which acts out the quirks.
"""

import getpass
import os
import pwd
import re
import socket
import subprocess
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.drivers.quirks import Quirks
from tests.server.support import until
from tests.support import program, unavailable

SIZE = 8
_BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
_LIST = '<cross-connects xmlns="http://www.polatis.com/yang/optical-switch">{}</cross-connects>'
_PORTS = _LIST.replace("cross-connects", "port-config")
_ERROR = (
    "<rpc-error><error-type>application</error-type><error-tag>operation-failed</error-tag>"
    "<error-severity>error</error-severity><error-message>it failed</error-message></rpc-error>"
)
_HELLO = (
    f'<hello xmlns="{_BASE}"><capabilities><capability>urn:ietf:params:netconf:base:1.0'
    "</capability></capabilities></hello>]]>]]>"
)


def new_key(file, kind="ed25519"):
    """Make a key pair, and return its public half."""
    size = ["-b", "2048"] if kind == "rsa" else []
    subprocess.run(
        [program("ssh-keygen"), "-q", "-t", kind, *size, "-N", "", "-f", file], check=True
    )
    return Path(f"{file}.pub").read_text()


@cache
def _launcher():
    """Root's sshd needs the folder /run/sshd. Where there is none, it gets a /run of its own."""
    if os.geteuid() != 0 or Path("/run/sshd").is_dir():
        return []
    script = 'mount -n -t tmpfs -o mode=755 none /run && mkdir -m 755 /run/sshd && exec "$@"'
    launcher = [program("unshare"), "--mount", "--propagation=private", "sh", "-c", script, "sh"]
    if subprocess.run([*launcher, "true"]).returncode:
        unavailable("sshd, when root runs it, needs the folder /run/sshd")
    return launcher


class NetconfSwitch(Quirks):
    def __init__(self, folder, host_key_kind="ed25519"):
        self.behave()
        self.folder, self.user, self._links = folder, getpass.getuser(), []
        launcher, self._greeting = _launcher(), threading.Lock()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.host_key = new_key(folder / "host", host_key_kind)
        new_key(folder / "user")
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {self.host_key}")
        relay = f"--ncxserver-sockname={self.port}@{folder}/relay"
        lines = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {folder}/host",
            f"AuthorizedKeysFile {folder}/user.pub",
            f"SetEnv HOME={folder}",
            f"Subsystem netconf {program('netconf-subsystem')} {relay}",
            *("PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no"),
            *("AuthenticationMethods publickey", "DisableForwarding yes"),
        ]
        (folder / "sshd_config").write_text("\n".join(lines) + "\n")
        self._start_netconfd()
        self._listener = socket.create_server(str(folder / "relay"), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()
        log = folder / "sshd.log"
        self._sshd = subprocess.Popen(
            [*launcher, program("sshd"), "-D", "-f", folder / "sshd_config", "-E", log]
        )
        until(lambda: self._sshd.poll() or (log.exists() and "listening" in log.read_text()))
        assert self._sshd.poll() is None, log.read_text()

    def stop(self):
        self._sshd.terminate()
        self._sshd.wait()
        with self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
        self._stop_netconfd()

    def cold_boot(self):
        self._stop_netconfd()
        self._start_netconfd()

    def entry(self, name):
        return {
            "name": name,
            "protocol": "polatis",
            "address": f"127.0.0.1:{self.port}",
            "username": self.user,
            "key_file": str(self.folder / "user"),
            "known_hosts": str(self.folder / "known_hosts"),
            "size": SIZE,
        }

    def plant(self, a, b, name=None, both_ways=True):
        """This model keeps no names."""
        ways = [(a, b), (b, a)][: 1 + both_ways]
        pairs = "".join(
            f"<pair><ingress>{x}</ingress><egress>{SIZE + y}</egress></pair>" for x, y in ways
        )
        self._merge(_LIST.format(pairs))

    def set_status(self, status, *ports):
        """Ports are the switch's own: the ingresses, and then the egresses."""
        rows = (
            f"<port><port-id>{port}</port-id><status>{status}</status></port>" for port in ports
        )
        self._merge(_PORTS.format("".join(rows)))

    def pairs(self):
        """Each ingress's egress, as netconfd itself says."""
        reply = self._ask("<get-config><source><running/></source></get-config>")
        assert "<data" in reply
        found = re.findall(r"<ingress>(\d+)</ingress>\s*<egress>(\d+)</egress>", reply)
        return {int(ingress): int(egress) for ingress, egress in found}

    def lit(self):
        ways = {(str(ingress), str(egress - SIZE)) for ingress, egress in self.pairs().items()}
        return {tuple(sorted(way)) for way in ways if way[::-1] in ways}

    def _merge(self, config):
        edit = f"<target><running/></target><config>{config}</config>"
        assert "<ok" in self._ask(f"<edit-config>{edit}</edit-config>")

    def _start_netconfd(self):
        (self.folder / "netconfd").unlink(missing_ok=True)
        # Unless it finds this file, it keeps one in the account's home, whatever HOME says.
        (self.folder / "startup-cfg-txid.txt").write_text("1\n")
        options = [
            f"--module={Path(__file__).with_name('polatis.yang')}",
            f"--superuser={self.user}",
            f"--port={self.port}",
            f"--ncxserver-sockname={self.folder}/netconfd",
            f"--yuma-home={self.folder}",
            "--with-startup=true",
            *("--no-startup", "--target=running", f"--log={self.folder}/netconfd.log"),
        ]
        # It makes this folder too, whatever HOME or --home say, and then has no use for it.
        litter = Path(pwd.getpwuid(os.geteuid()).pw_dir, ".yuma")
        was_there = litter.exists()
        self._netconfd = subprocess.Popen(
            [program("netconfd"), *options],
            cwd=self.folder,
            env={"HOME": str(self.folder)},
            stdout=subprocess.DEVNULL,
        )
        until(lambda: self._netconfd.poll() or (self.folder / "netconfd").exists())
        if not was_there:
            with suppress(OSError):
                litter.rmdir()
        assert self._netconfd.poll() is None
        # A session for the tests' own look at the switch, by way of neither driver nor relay.
        self._own, theirs = socket.socketpair()
        self._own.settimeout(60)
        with theirs:
            self._subsystem = subprocess.Popen(
                [program("netconf-subsystem"), options[3].replace("=", f"={self.port}@")],
                stdin=theirs,
                stdout=theirs,
                env={"USER": self.user, "SSH_CONNECTION": f"127.0.0.1 1 127.0.0.1 {self.port}"},
            )
        _receive(self._own, b"]]>]]>")
        self._greet(self._own, _HELLO.encode())
        self.set_status("ENABLED", *range(1, 2 * SIZE + 1))

    def _greet(self, link, hello):
        """netconfd overlooks a request that arrives with the hello, so wait until it has read."""
        log = self.folder / "netconfd.log"
        with self._greeting:
            before = log.read_text().count("now active")
            link.sendall(hello)
            until(lambda: log.read_text().count("now active") != before)

    def _stop_netconfd(self):
        self.may_write.set()
        for process in (self._netconfd, self._subsystem):
            process.kill()
            process.wait()
        self._own.close()
        while self._links:
            with suppress(OSError):
                self._links.pop().shutdown(socket.SHUT_RDWR)

    def _ask(self, operation):
        self._own.sendall(f'<rpc xmlns="{_BASE}" message-id="1">{operation}</rpc>]]>]]>'.encode())
        return _receive(self._own, b"]]>]]>").decode()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._links.append(client)
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(str(self.folder / "netconfd"))
            server.sendall(_receive(client, b"]]>]]>"))
            client.sendall(_receive(server, b"]]>]]>"))
            self._greet(server, _receive(client, b"]]>]]>"))

            def forward(request):
                server.sendall(_chunked(request))
                return _unchunked(server)

            while True:
                client.sendall(_chunked(self._answer(_unchunked(client), forward)))

    def _answer(self, request, forward):
        number = re.search(r'message-id="[^"]*"', request)[0]
        reply = f'<rpc-reply xmlns="{_BASE}" {number}>{{}}</rpc-reply>'.format
        if "edit-config" not in request:
            self.reads += 1
            quirk = _ERROR if self.unreadable is True else self.unreadable
            answer = reply(quirk) if quirk else forward(request)
            return (
                re.sub(r"<status>\w+</status>", "", answer) if "get-config" in request else answer
            )
        self.writes.append(re.findall(r"<ingress>(\d+)", request))
        self.may_write.wait()
        if self.rejects in self.writes[-1]:
            return reply(_ERROR)
        if self.ignores_deletions:
            if '"delete"' not in request:
                forward(request)
            return reply("<ok/>")
        dropped = rf"<pair[^>]*><ingress>{self.drops}</ingress>.*?</pair>"
        answer = forward(re.sub(dropped, "", request))
        return reply(_ERROR) if self.errs_after_writing else answer


def _receive(link, end):
    """One message, and nothing of the next."""
    message = b""
    while not message.endswith(end):
        if not (waiting := link.recv(65_536, socket.MSG_PEEK)):
            raise ConnectionError
        before, found, _ = (message + waiting).partition(end)
        message += link.recv(len(before + found) - len(message))
    return message


def _chunked(text):
    return b"\n#%d\n%s\n##\n" % (len(text.encode()), text.encode())


def _unchunked(link):
    return re.sub(rb"\n#(\d+|#)\n", b"", _receive(link, b"\n##\n")).decode()
