"""The hunt runner's loop. Any number may run: each takes whichever hunt is due and not leased."""

import logging
import threading
from typing import Protocol

from dfe.errors import DfeError
from dfe.hunts.firing import Firing
from dfe.hunts.reading import Reading
from dfe.model.hunting import LEASE_SECS, Fire, Outcome
from dfe.model.settings import GIB, Settings
from dfe.query.catalog import Catalog
from dfe.query.runner import Runner
from dfe.store.port import Reader, Store

log = logging.getLogger(__name__)

LARGE_RESULTS = {"max_rows": 1_000_000, "max_result_size": GIB // 2}
"""For what a correlation slides over."""

_POLL_SECS = 0.1
_STATEMENT_SECS = LEASE_SECS - 60


class Ledger(Protocol):
    """Who runs which hunt, and how far each has come."""

    def claim(self) -> Fire | None:
        """Lease a hunt that is due."""

    def renew(self, hunt: str, lease: str) -> bool:
        """False if another has taken it since."""

    def finish(self, hunt: str, lease: str, outcome: Outcome) -> None:
        """Keep its progress, and queue its alert, in one transaction; or, if the lease is lost, do neither."""


class _LeaseLost(Exception):
    pass


class Hunter:
    def __init__(self, ledger: Ledger, store: Store, catalog: Catalog, settings: Settings) -> None:
        self._ledger, self._catalog, self._settings = ledger, catalog, settings.hunts
        self._runner = Runner(
            store, catalog, settings.query.model_copy(update=LARGE_RESULTS | {"timeout_secs": _STATEMENT_SECS})
        )
        self._is_stopping = False

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                if not self.fire_one():
                    stopping.wait(_POLL_SECS)
            except Exception:
                log.exception("the hunts could not be reached, and will be tried again")
                stopping.wait(1)

    def interrupt(self) -> None:
        self._is_stopping = True
        self._runner.cancel_all()

    def fire_one(self) -> bool:
        if fire := self._ledger.claim():
            self.fire(fire)
        return bool(fire)

    def fire(self, fire: Fire) -> None:
        def keep_lease() -> None:
            if self._is_stopping or not self._ledger.renew(fire.hunt, fire.lease):
                raise _LeaseLost

        reader = Reader(fire.tenant_ids or (), all_orgs=fire.tenant_ids is None, name=f"hunt:{fire.hunt}")
        runner = self._runner.over(self._catalog.with_views(fire.views))
        reading = Reading(runner, reader, fire.until, self._settings.lookup_databases, keep_lease)
        try:
            outcome = Firing(fire, reading, keep_lease, self._settings.overlap_secs).run()
        except _LeaseLost:
            return
        except Exception as error:
            log.warning("the hunt %s failed: %s", fire.hunt, error, exc_info=not isinstance(error, DfeError))
            outcome = Outcome(progress=fire.progress.model_copy(update={"error": str(error)[:1000]}), findings=[])
        if not self._is_stopping:
            self._ledger.finish(fire.hunt, fire.lease, outcome)
