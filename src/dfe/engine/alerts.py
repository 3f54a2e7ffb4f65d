"""Alerts wait on disk until their destination has taken them. All that wait for one hunt go as one message."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import TypeAdapter

from dfe import cel, metrics
from dfe.engine.core import Engine
from dfe.engine.definitions import Definitions
from dfe.errors import Conflict, DfeError, Invalid
from dfe.hunts import messages
from dfe.model.hunt import Alerts, Destination, Hunt
from dfe.model.hunting import Finding
from dfe.model.rule import seconds_in

log = logging.getLogger(__name__)

_FINDINGS = TypeAdapter(list[Finding])
_POLL_SECS = 0.2
_LONGEST_RETRY_SECS = 300


class DestinationStatus(Destination):
    name: str
    waiting: int
    """How many fires' alerts it has not yet taken."""
    last_sent: datetime | None
    error: str | None


def check_trigger(when: str) -> None:
    if others := {read.path for read in cel.fields(cel.condition(when))} - {"result_count"}:
        raise Invalid(f"alerts.triggers: a trigger sees only `result_count`, and not `{min(others)}`")


def to_be_told(definitions: Definitions, hunt: Hunt, findings: Sequence[Finding]) -> list[str]:
    seen = {"result_count": sum(each.count for each in findings)}
    try:
        is_triggered = any(cel.program(each.when)(seen) is True for each in hunt.alerts.triggers)
    except DfeError:  # A trigger that was spoilt in its file must not be a way to lose alerts.
        is_triggered = bool(findings)
    defaults = [name for name, each in definitions.destinations.readable().items() if each.default]
    named = defaults if hunt.alerts.destinations is None else hunt.alerts.destinations
    return list(dict.fromkeys(named)) if is_triggered else []


def queue(database: sqlite3.Connection, hunt: str, destinations: Sequence[str], findings: list[Finding]) -> None:
    for destination in destinations:
        database.execute("INSERT OR IGNORE INTO channels (hunt, destination) VALUES (?, ?)", (hunt, destination))
        adding = "INSERT INTO alerts (hunt, destination, findings) VALUES (?, ?, ?)"
        database.execute(adding, (hunt, destination, _FINDINGS.dump_json(findings)))


def keep_sending(engine: Engine, stopping: threading.Event) -> None:
    due = """SELECT hunt, destination, failures FROM channels WHERE not_before <= ?
        AND (hunt, destination) IN (SELECT hunt, destination FROM alerts) ORDER BY failures, not_before LIMIT 1"""
    while not stopping.is_set():
        try:
            if found := engine.state.rows(due, time.time()):
                _send(engine, *found[0])
                continue
        except Exception:
            log.exception("alerts could not be sent, and will be tried again")
        stopping.wait(_POLL_SECS)


def _send(engine: Engine, hunt: str, destination: str, failures: int) -> None:
    own, state = "WHERE hunt = ? AND destination = ?", engine.state
    waiting = state.rows(f"SELECT id, findings FROM alerts {own} ORDER BY id", hunt, destination)
    findings = [each for _, stored in waiting for each in _FINDINGS.validate_json(stored)]
    planned = engine.rosters.current().hunts.get(hunt)
    alerts = planned.hunt.alerts if planned else Alerts()
    try:
        messages.send(
            engine.definitions.destinations[destination].url, *messages.worded(hunt, findings, alerts.samples)
        )
    except DfeError as error:
        metrics.ALERTED.labels(destination, "failed").inc()
        retry_at = time.time() + min(_LONGEST_RETRY_SECS, 2 ** min(failures, 10))
        failing = f"UPDATE channels SET failures = failures + 1, error = ?, not_before = ? {own}"
        state.rows(failing, error.message, retry_at, hunt, destination)
        return
    metrics.ALERTED.labels(destination, "sent").inc()
    now, quiet_secs = time.time(), seconds_in(alerts.quiet_period or "0")
    with state.transaction() as database:
        database.execute(f"DELETE FROM alerts {own} AND id <= ?", (hunt, destination, waiting[-1][0]))
        sent = f"UPDATE channels SET failures = 0, error = NULL, sent_at = ?, not_before = ? {own}"
        database.execute(sent, (now, now + quiet_secs, hunt, destination))


def status(engine: Engine, name: str) -> DestinationStatus:
    stored = engine.definitions.destinations[name]
    [(waiting,)] = engine.state.rows("SELECT count(*) FROM alerts WHERE destination = ?", name)
    [(sent_at, error)] = engine.state.rows("SELECT max(sent_at), max(error) FROM channels WHERE destination = ?", name)
    return DestinationStatus(
        **stored.model_dump() | {"url": messages.masked(stored.url)},
        name=name,
        waiting=waiting,
        last_sent=sent_at and datetime.fromtimestamp(sent_at, UTC),
        error=error,
    )


def put(engine: Engine, name: str, destination: Destination, is_new: bool) -> None:
    old = engine.definitions.destinations.get(name)
    if old and destination.url == messages.masked(old.url):
        destination = destination.model_copy(update={"url": old.url})
    messages.check(destination.url)
    with engine.change() as draft:
        draft.destinations.put(name, destination, is_new)
    engine.state.rows("UPDATE channels SET not_before = 0 WHERE destination = ? AND failures > 0", name)


def delete(engine: Engine, name: str) -> None:
    with engine.change() as draft:
        draft.destinations.require(name)
        if hunts := [key for key, each in draft.hunts.readable().items() if name in (each.alerts.destinations or ())]:
            raise Conflict(f"the hunt `{hunts[0]}` alerts `{name}`", code="in_use")
        del draft.destinations[name]
    for table in ("alerts", "channels"):
        engine.state.rows(f"DELETE FROM {table} WHERE destination = ?", name)


def faults(engine: Engine) -> list[str]:
    failing = engine.state.rows("SELECT destination, max(error) FROM channels WHERE failures > 0 GROUP BY destination")
    return [f"the alerts for `{destination}` wait, as {error}" for destination, error in failing]
