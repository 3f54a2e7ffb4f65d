"""Which hunts are due, who holds each, and how far each has come."""

import time
import uuid
import zlib
from datetime import UTC, datetime, timedelta

from dfe.compiler.alter import alteration
from dfe.compiler.ddl import create_table
from dfe.compiler.header import detection_table
from dfe.engine import alerts
from dfe.engine.core import Engine
from dfe.engine.roster import Planned
from dfe.errors import Conflict, DfeError, TimedOut
from dfe.model.hunt import Hunt
from dfe.model.hunting import LEASE_SECS, Fire, HuntProgress, Outcome, RuleProgress
from dfe.model.rule import seconds_in

HERE = "here"
"""Marks the leases of runners in the engine's own process, which end with it."""

_POLL_SECS = 0.02
_ABSENCE_FORGIVEN = timedelta(days=30)
"""A rule that comes back to a hunt within this time goes on from its watermark."""


def keep_detections(engine: Engine, name: str) -> None:
    """Make a table of detections, or bring it up to date."""
    with engine.lock:
        wanted, live = detection_table(name, engine.settings.hunts.ttl_days), engine.catalog.tables.get(name)
        if live and not live.holds_detections:
            raise Conflict(f"the table `{name}` holds something other than detections")
        if statements := alteration(live, wanted, lambda _: True).statements if live else [create_table(wanted)]:
            for statement in statements:
                (engine.store.run_in_each if live else engine.store.run)(statement)
            engine.refresh_tables(name)


class Ledger:
    def __init__(self, engine: Engine, holder: str = HERE) -> None:
        self._engine, self._state, self._holder = engine, engine.state, holder

    def interval_secs(self, hunt: Hunt) -> int:
        return hunt.schedule.interval_secs if hunt.schedule else seconds_in(self._engine.settings.hunts.interval)

    def last_due(self, name: str, hunt: Hunt) -> float:
        """Each hunt has its own offset within its interval, so that they do not all fire at once."""
        now, interval = time.time(), self.interval_secs(hunt)
        return now - (now - zlib.crc32(name.encode()) / 1000) % interval

    def claim(self) -> Fire | None:
        hunts = self._engine.rosters.current().hunts
        known = self._state.rows("SELECT name, fired_at, asked > served, leased_until FROM hunts") if hunts else []
        waits = dict.fromkeys(hunts, (0.0, 0, 0.0)) | {name: tuple(rest) for name, *rest in known if name in hunts}
        for name, (fired_at, is_asked, leased_until) in sorted(waits.items(), key=lambda each: each[1]):
            hunt = hunts[name].hunt
            is_due = is_asked or (hunt.enabled and fired_at < self.last_due(name, hunt))
            if is_due and leased_until < time.time() and (lease := self._lease(name, fired_at)):
                try:
                    return self._fire(name, hunts[name], lease)
                except DfeError as error:
                    failed = self.progress(name).model_copy(update={"error": error.message})
                    self.finish(name, lease, Outcome(progress=failed, findings=[]))
        return None

    def _lease(self, name: str, fired_at: float) -> str | None:
        lease, now = f"{self._holder} {uuid.uuid4()}", time.time()
        self._state.rows("INSERT OR IGNORE INTO hunts (name) VALUES (?)", name)
        taken = self._state.rows(
            """UPDATE hunts SET lease = ?, leased_until = ?, leased_at = ?, serving = asked
            WHERE name = ? AND leased_until < ? AND fired_at = ? RETURNING name""",
            *(lease, now + LEASE_SECS, now, name, now, fired_at),
        )
        return lease if taken else None

    def _fire(self, name: str, planned: Planned, lease: str) -> Fire:
        engine, hunt, interval = self._engine, planned.hunt, self.interval_secs(planned.hunt)
        until = engine.loaded_until() - timedelta(milliseconds=1)
        until -= timedelta(microseconds=until.microsecond % 1000)
        first = until - timedelta(seconds=interval)
        progress, fresh = self.progress(name), RuleProgress(started=first, watermark=first)
        listed = planned.detectors | planned.errors
        kept = {
            key: own
            for key, own in progress.rules.items()
            if key in listed or own.watermark > until - _ABSENCE_FORGIVEN
        }
        progress.rules = {key: fresh.model_copy() for key in listed} | kept
        progress.reported_until = progress.reported_until or until
        # Before anything is read, so that a first fire which is killed is done again from the same start.
        self._state.rows("UPDATE hunts SET progress = ? WHERE name = ?", progress.model_dump_json(), name)
        if not getattr(engine.catalog.tables.get(hunt.global_target_table_name), "holds_detections", False):
            keep_detections(engine, hunt.global_target_table_name)
        orgs = [engine.definitions.orgs[org] for org in hunt.customers]
        return Fire(
            hunt=name,
            lease=lease,
            until=until,
            interval_secs=interval,
            orgs=[org.tenant_ids for org in orgs],
            default_org_id=engine.settings.ingest.default_org_id,
            target=hunt.global_target_table_name,
            samples=hunt.alerts.samples,
            detectors=list(planned.detectors.values()),
            views=engine.catalog.views,
            progress=progress,
        )

    def renew(self, hunt: str, lease: str) -> bool:
        renewal = "UPDATE hunts SET leased_until = ? WHERE name = ? AND lease = ? RETURNING name"
        return bool(self._state.rows(renewal, time.time() + LEASE_SECS, hunt, lease))

    def finish(self, hunt: str, lease: str, outcome: Outcome) -> None:
        planned = self._engine.rosters.current().hunts.get(hunt)
        told = alerts.to_be_told(self._engine.definitions, planned.hunt, outcome.findings) if planned else []
        with self._state.transaction() as database:
            is_ours = database.execute(
                """UPDATE hunts SET progress = ?, lease = '', leased_until = 0, fired_at = leased_at,
                served = iif(?, served, serving), asked = asked + iif(? AND asked = served, 1, 0)
                WHERE name = ? AND lease = ?""",
                (outcome.progress.model_dump_json(), outcome.is_behind, outcome.is_behind, hunt, lease),
            ).rowcount
            if is_ours:
                alerts.queue(database, hunt, told, outcome.findings)

    def progress(self, hunt: str) -> HuntProgress:
        found = self._state.rows("SELECT progress FROM hunts WHERE name = ?", hunt)
        return HuntProgress.model_validate_json(found[0][0]) if found else HuntProgress()

    def next_fire(self, name: str, hunt: Hunt) -> datetime | None:
        due = self.last_due(name, hunt) + self.interval_secs(hunt)
        return datetime.fromtimestamp(round(due), UTC) if hunt.enabled else None

    def ask(self, hunt: str, wait_secs: float = 0) -> None:
        """Queue a fire, and wait for it."""
        asking = "INSERT INTO hunts (name, asked) VALUES (?, 1) ON CONFLICT DO UPDATE SET asked = asked + 1"
        [(ticket,)], deadline = self._state.rows(f"{asking} RETURNING asked", hunt), time.monotonic() + wait_secs
        while wait_secs and self._state.rows("SELECT 1 FROM hunts WHERE name = ? AND served < ?", hunt, ticket):
            if time.monotonic() > deadline:
                raise TimedOut(f"the fire has not ended in {wait_secs:g} s, and stays queued; is the `hunts` role on?")
            time.sleep(_POLL_SECS)

    def forget(self, hunt: str) -> None:
        self._state.rows("DELETE FROM hunts WHERE name = ?", hunt)

    def end_own_leases(self) -> None:
        self._state.rows("UPDATE hunts SET lease = '', leased_until = 0 WHERE lease LIKE ?", f"{self._holder} %")
