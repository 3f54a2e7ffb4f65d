"""Each role's process. Its libraries are imported after the fork, so that no process pays for another's."""

import fcntl
import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from dfe.bus.sqlite import SqliteBus
from dfe.errors import DfeError
from dfe.folder import DataFolder, Watched
from dfe.model.settings import Settings
from dfe.secret_store import SecretStore
from dfe.server.supervisor import Child

INTERNAL = "internal"
"""Where the API has TLS, a plain port on loopback, by which the listeners reach it. It needs the same tokens."""

_LOCK_WAIT_SECS = 5


def run_core(
    settings: Settings, sockets: dict[str, socket.socket], token: str, addresses: dict[str, str], child: Child
) -> None:
    """The API and the loader share a process, as only one can open the embedded store."""
    from dfe.api.app import create_app
    from dfe.engine import alerts, status, upkeep
    from dfe.engine.core import Engine
    from dfe.engine.ledger import Ledger
    from dfe.hunts.service import Hunter
    from dfe.loader.service import Loader
    from dfe.store.embedded import EmbeddedStore

    folder = DataFolder(settings.data)
    with ExitStack() as stack:
        bus = stack.enter_context(closing(SqliteBus(folder.bus, settings.bus)))
        store = stack.enter_context(
            closing(EmbeddedStore(folder.store, settings.store, settings.loader.org_routes.values()))
        )
        engine = stack.enter_context(closing(Engine(settings, bus, store)))
        upkeep.start(engine)
        stack.enter_context(_in_background(lambda stopping: upkeep.keep_up(engine, stopping)))
        stack.enter_context(_in_background(lambda stopping: upkeep.keep_auditing(engine, stopping)))
        for warning in status.open_listeners(engine):
            logging.getLogger(__name__).warning("%s", warning)
        if "loader" in settings.roles:
            engine.loader = Loader(bus, store, engine.loading, settings.loader)
            stack.enter_context(_in_background(engine.loader.run))
        if "transform" in settings.roles:
            engine.workers = stack.enter_context(_transforming(settings, bus))
        if "archiver" in settings.roles:
            stack.enter_context(_in_background(engine.archiver.run))
        stack.enter_context(_in_background(lambda stopping: alerts.keep_sending(engine, stopping)))
        if "hunts" in settings.roles:
            hunter = Hunter(Ledger(engine), store, engine.catalog, settings)
            for _ in range(settings.hunts.workers):
                stack.enter_context(_in_background(hunter.run))
            stack.callback(hunter.interrupt)
        if served := {name: sockets[name] for name in ("api", INTERNAL) if name in sockets}:
            app = create_app(engine, token, addresses, child.waiting_for)
            _serve(app, served, settings, child, engine.runner.cancel_all)
        else:
            child.is_ready()
            child.stopping.wait()


def run_transform(settings: Settings, child: Child) -> None:
    """Beside a core, the workers are its threads instead: all that they do themselves is wait on their sandboxes."""
    folder = DataFolder(settings.data)
    while not folder.compiled("transform").exists():
        if child.stopping.wait(0.1):
            return
    with closing(SqliteBus(folder.bus, settings.bus)) as bus, _transforming(settings, bus):
        child.is_ready()
        child.stopping.wait()


def run_archiver(settings: Settings, child: Child) -> None:
    from dfe.archiver.service import Archiver

    with closing(SqliteBus(DataFolder(settings.data).bus, settings.bus)) as bus:
        child.is_ready()
        Archiver(bus, settings).run(child.stopping)


def run_fetcher(settings: Settings, child: Child) -> None:
    """Until there is something to fetch, it loads nothing."""
    folder = DataFolder(settings.data)
    compiled = Watched(folder.compiled("fetcher"), json.loads)
    child.is_ready()
    while not (compiled.exists() and compiled.current()["sources"]):
        if child.stopping.wait(0.1):
            return
    from dfe.fetcher.service import Fetcher

    with closing(SqliteBus(folder.bus, settings.bus)) as bus:
        Fetcher(bus, settings).run(child.stopping)


@contextmanager
def _transforming(settings: Settings, bus: SqliteBus) -> Iterator[list[Any]]:
    from dfe.model.transform import Transforming
    from dfe.transform.sandbox import Confines, Sandbox
    from dfe.transform.service import Worker

    folder, count = DataFolder(settings.data), settings.transform.workers
    confines = Confines(folder.root, settings.geoip_folders, settings.transform.max_memory)
    workers = [
        Worker(
            bus, Watched(folder.compiled("transform"), Transforming.model_validate_json), Sandbox(confines), (at, count)
        )
        for at in range(count)
    ]
    with ExitStack() as stack:
        for worker in workers:
            stack.enter_context(_in_background(worker.run))
        yield workers


def run_receiver(settings: Settings, sockets: dict[str, socket.socket], token: str, child: Child) -> None:
    import uvloop

    from dfe.intake.gathering import Rules
    from dfe.receiver.protocols.elasticsearch.pipelines import Api
    from dfe.receiver.service import Receiver
    from dfe.server.listeners import listen

    folder = DataFolder(settings.data)
    rules = Watched(folder.compiled("receiver"), Rules.read)
    # Beside a core that is starting, it is a moment until there are rules, and senders can wait in the backlog.
    while {"api", "loader"} & set(settings.roles) and not rules.exists() and not child.stopping.wait(0.02):
        pass
    # Off the main thread, where uvicorn would take the signals for itself.
    with closing(SqliteBus(folder.bus, settings.bus)) as bus, ThreadPoolExecutor(1, "listeners") as thread:
        receiver = Receiver(bus, rules, settings, SecretStore(settings.engine, folder.root))
        running = thread.submit(uvloop.run, listen(receiver, Api(lambda: _api_address(folder), token), sockets, child))
        # A signal that another thread took is handled only when this one wakes.
        while not wait([running], timeout=0.1).done:
            pass
        running.result()


def _api_address(folder: DataFolder) -> str | None:
    known: dict[str, str] = json.loads(folder.addresses.read_bytes())
    return known.get(INTERNAL if known.get("api", "").startswith("https") else "api")


@contextmanager
def sole_owner(folder: DataFolder, part: Path) -> Iterator[None]:
    """The children inherit the lock, so after a kill it is free only once the last of them has gone."""
    part.mkdir(exist_ok=True)
    lock, deadline = os.open(part, os.O_RDONLY), time.monotonic() + _LOCK_WAIT_SECS
    try:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise DfeError(f"another server is using {folder.root}; stop it, or give another --data") from None
                time.sleep(0.05)
        yield
    finally:
        os.close(lock)


def _serve(
    app: Any, sockets: dict[str, socket.socket], settings: Settings, child: Child, on_stop: Callable[[], None]
) -> None:
    from dfe.server.http_server import http_server

    servers = [http_server(app, name, settings) for name in sockets]
    # Off the main thread, where uvicorn would take the signals for itself.
    threads = [
        threading.Thread(target=server.run, args=[[listening]], name="http")
        for server, listening in zip(servers, sockets.values(), strict=True)
    ]
    for thread in threads:
        thread.start()
    has_started = False
    while all(thread.is_alive() for thread in threads) and not child.stopping.wait(0.5 if has_started else 0.01):
        if has_started := all(server.started for server in servers):
            child.is_ready()
    for server in servers:
        server.should_exit = True
    on_stop()
    for thread in threads:
        thread.join()


@contextmanager
def _in_background(run: Callable[[threading.Event], None]) -> Iterator[None]:
    stopping = threading.Event()

    def run_or_end_the_process() -> None:
        try:
            run(stopping)
        except BaseException:
            logging.getLogger(__name__).exception("a service failed")
            os._exit(1)  # The supervisor starts it again, which is better than running on without it.

    thread = threading.Thread(target=run_or_end_the_process)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
