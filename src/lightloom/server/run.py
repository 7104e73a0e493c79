"""Putting a server together, and running it until it is told to stop."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from lightloom.control.audit import audit
from lightloom.drivers.configured import entry_for, open_devices
from lightloom.drivers.device import Device
from lightloom.errors import InputError
from lightloom.formats.cabling import LinkTable, read_cabling
from lightloom.formats.cells import ReadOptions
from lightloom.formats.inventory import Inventory, read_inventory
from lightloom.scenario import Scenario
from lightloom.scenario.live import OPERATOR, Server
from lightloom.scenario.scope import matches
from lightloom.server.app import build_app
from lightloom.server.cluster_view import gauges
from lightloom.server.connections import Listener
from lightloom.server.database import Database, database_url
from lightloom.server.draft import Draft
from lightloom.server.gate import token_hash
from lightloom.server.names import Names
from lightloom.server.observability import LibraryLogs, Metrics, open_log
from lightloom.server.schedules import ScheduledSwitch
from lightloom.server.searches import Searches
from lightloom.server.selectors.layout import SelectorLayout
from lightloom.server.site import refuse_lost_devices, renew_slices
from lightloom.server.state import Site
from lightloom.server.store import Store, copy_in_memory
from lightloom.server.views import Views
from lightloom.server.watch.outside import Outside, Surroundings
from lightloom.server.watch.routes import watch_metrics
from lightloom.server.watch.watcher import Watcher
from lightloom.server.wiring import Cabling, set_aside
from lightloom.server.writer import Parts, Writer

_SHUTDOWN_PATIENCE_S = 10
_ALONE = Surroundings()
_OF_THE_FABRIC = "cluster.* devices.* server.inventory"
_COLLECTION_THRESHOLDS = (5_000, 10, 100)


class LiveServer(uvicorn.Server):
    """Making one opens the store and the port, or refuses. `run_until_stopped` frees them.

    `show_write` makes it a dry run. `devices` stand in for the configured ones of the same names.
    `simulate_missing` lets devices that were real at the last start be simulated.
    """

    def __init__(
        self,
        scenario: Scenario,
        db: str,
        address: tuple[str, int],
        token: str,
        folder: Path = Path(),
        show_write: Callable[[str], None] | None = None,
        devices: Mapping[str, Device] | None = None,
        simulate_missing: bool = False,
        around: Surroundings = _ALONE,
    ) -> None:
        self.warnings: list[str] = []
        settings, url = scenario.server, database_url(db)
        if any(token_hash(token.encode()) == each.token_sha256 for each in settings.tenants):
            raise InputError("the operator's token is also a tenant's: give each its own")
        _check_certificate(settings.cert_file, settings.key_file)
        if not around.wired:
            scenario = scenario.keeping(lambda key: not matches(key, _OF_THE_FABRIC))
            scenario = scenario.changed({"cluster.fabric": "switched", "cluster.racks": 1})
        names = Names(scenario.build().geometry, _inventory(scenario), around.wired)
        links, reading = scenario.watch.links, ReadOptions(scenario.tables.columns)
        cables = read_cabling(links, reading) if links else LinkTable()
        with ExitStack() as opened:
            # The store gives up on a lock only after those who wait have had their 503.
            patience_s = settings.store_timeout + 1
            database = copy_in_memory(url) if show_write else Database(url, patience_s=patience_s)
            opened.callback(database.close)
            store = Store(database, names, scenario.devices.owner, settings.events_kept)
            state = store.load()
            draft = Draft(state, names, scenario)
            if violations := audit(draft.controller):
                raise InputError(
                    f"{database.name} holds a slice that these settings forbid "
                    f"({violations[0].detail}): use the settings that it was made with"
                )
            wiring = Cabling(names, store.owner)
            sockets = set_aside(wiring.sockets(), scenario.devices.schedules)
            sockets += SelectorLayout(names, scenario).sockets()
            drivers = open_devices(scenario.devices, sockets, store.owner, folder, show_write)
            real = [each.name for each in sockets if entry_for(scenario.devices, each.name)]
            site = Site(real, names.hosts)
            if store.site and not simulate_missing:
                refuse_lost_devices(store.site, site, database.name)
            self._socket = opened.enter_context(_listen(*address, settings))
            renew_slices(store.site or site, site, state, draft, names, wiring)
            batch = draft.journal.take_batch()
            store.accept(site, batch, state.revision)
            if batch:
                state.advance(batch)
            self._opened = opened.pop_all()
        self.log = open_log(settings.log_level)
        parts = Parts(
            names,
            store,
            wiring,
            drivers | dict(devices or {}),
            len(sockets) - len(real),
            scenario,
            show_write is not None,
            self.log,
        )
        metrics = Metrics(lambda: (*gauges(views), *watch_metrics(self.watcher)))
        self._socket.on_drop = metrics.connections_dropped.inc
        self.writer = Writer(parts, state, draft, metrics)
        views: Views = Views(self.writer)
        self.watcher: Watcher = Watcher(self.writer, cables, around.acts_on)
        self.outside = Outside(self.watcher, around)
        self._searches = Searches(self.writer)
        self._switches = [ScheduledSwitch(self.writer, x) for x in scenario.devices.schedules]
        app = build_app(
            self.watcher, views, self._searches, self._switches, metrics, token, self._socket
        )
        host, port = self._socket.getsockname()[:2]
        scheme = "https" if settings.cert_file else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
        self._warn(parts)
        super().__init__(
            uvicorn.Config(
                app,
                loop="asyncio",  # uvloop would accept without asking the listener.
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_SHUTDOWN_PATIENCE_S,
                ssl_certfile=settings.cert_file,
                ssl_keyfile=settings.key_file,
            )
        )

    def run_until_stopped(self, on_ready: Callable[[], None]) -> None:
        """Serve until SIGINT, SIGTERM or `should_exit`."""
        self._on_ready = on_ready
        handler = LibraryLogs(self.log)
        with self._opened:
            logging.root.addHandler(handler)
            self._opened.callback(logging.root.removeHandler, handler)
            self._opened.enter_context(_rare_collections())
            self.run([self._socket])
        self.log.info("stopped", revision=self.writer.state.revision)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self.writer.start(on_end=self._end)
        await self.watcher.start()
        loops = [self.watcher.tick_for_ever(), *self.outside.loops()]
        loops += [switch.run_for_ever() for switch in self._switches]
        self._tasks = list(map(asyncio.create_task, loops))
        for task in self._tasks:
            task.add_done_callback(self._end)
        await super().startup(sockets)
        self.log.info("started", url=self.url, slices=len(self.writer.state.slices))
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.writer.hurry()
        await super().shutdown(sockets)
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self.writer.stop()
        self._searches.close()
        self.watcher.close()
        for task in self._tasks:
            if not task.cancelled():
                task.result()

    def _end(self, _: object) -> None:
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own raises the signal again at the end, which would look like a crash."""
        with ExitStack() as undo:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    undo.callback(signal.signal, number, signal.signal(number, self.handle_exit))
            yield

    def _warn(self, parts: Parts) -> None:
        if 0 < parts.simulated_devices < len(parts.devices):
            self.warnings.append(
                f"{parts.simulated_devices:,} of {len(parts.devices):,} devices match no entry of "
                "devices.real, so they are only simulated"
            )
        known = {OPERATOR, *(tenant.name for tenant in parts.scenario.server.tenants)}
        owners = {held.record.tenant for held in self.writer.state.slices.values()}
        self.warnings += [
            f"{tenant} still has slices, but is not in server.tenants"
            for tenant in sorted(owners - known)
        ]


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A full collection stops every thread, a repair's too, for as long as several repairs take."""
    usual = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
        gc.unfreeze()


def _inventory(scenario: Scenario) -> Inventory:
    file = scenario.server.inventory
    return read_inventory(file, ReadOptions(scenario.tables.columns)) if file else Inventory()


def _listen(host: str, port: int, settings: Server) -> Listener:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (ip_address(address[0]).is_loopback or settings.cert_file or settings.tls_proxy):
            raise InputError(
                f"on {host}, tokens would cross the network in the clear: set server.cert_file "
                "and server.key_file, or server.tls_proxy if a proxy in front adds TLS"
            )
        listener = Listener(socket.create_server(address[:2], family=family))
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot listen on {host} port {port} ({error}): choose another with --host or --port"
        ) from None
    # Accepted sockets inherit this. asyncio sets it only on sockets that name their protocol.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(cert_file: Path | None, key_file: Path | None) -> None:
    if key_file and not cert_file:
        raise InputError("server.key_file is set without server.cert_file: set both")
    if cert_file:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert_file, key_file, "")
        except OSError as error:
            raise InputError(
                f"server.cert_file {cert_file} cannot be used with its key ({error}): "
                "give a certificate and an unencrypted key, in PEM"
            ) from None
