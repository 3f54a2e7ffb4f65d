"""Sends archived records through today's transform and schema, perhaps in place of the rows that they once made.

A file at a time: its pages are published, each under a key that the bus remembers, and only once they have landed are
the old rows of the same arrivals deleted. So a kill repeats nothing, and a damaged file costs no row.
"""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, Field

from dfe.archiver.files import Damaged, Period, batches_in, files_in
from dfe.bus.port import LONG_RECEIPT_SECS, Batch, Delivery
from dfe.engine.core import Engine
from dfe.engine.jobs import Work
from dfe.errors import Busy, Conflict, Invalid, NotFound
from dfe.model.base import Text
from dfe.model.names import DEAD_LETTERS, dead_letter_topic, land_topic, load_topic
from dfe.model.settings import MIB
from dfe.model.times import Span
from dfe.object_store import Unreachable
from dfe.sql.tree import moment, quote, quote_name, render
from dfe.store.port import StoreError

log = logging.getLogger(__name__)

_STATEFUL = re.compile(r"\btype\W+(dedupe|throttle|reduce)\b")
_PAGE_BYTES = 16 * MIB
_POLL_SECS, _RETRY_SECS = 0.05, 2


class Replay(Span):
    into: Text | None = None
    """The source whose transform and table take the records. Unset, the one that archived them."""
    replace: bool = False
    """Delete the rows that these same records made there before."""


class Replaying(BaseModel):
    files: int
    size: int = Field(description="Their bytes, compressed.")
    warnings: list[str]
    job: str | None = None


def start(engine: Engine, name: str, asked: Replay, dry_run: bool) -> Replaying:
    into, now = asked.into or name, datetime.now(UTC)
    if not (target := engine.definitions.sources[into].deployed):
        raise Conflict(f"`{into}` has no table to replay into; deploy it first", code="not_deployed")
    if not name.replace("-", "").isalnum():
        raise Invalid(f"`{name}` is not a source's name")
    if target.external and into != name:
        raise Conflict(f"all that `{into}` is sent is held to its pipeline's orgs; replay into another source")
    if asked.replace and target.outside_writer:
        message = f"an external pipeline writes to `{into}`, so its rows cannot be matched to the archive's records"
        raise Conflict(f"{message}; replay without `replace`", code="external_transform")
    remembers = (
        target.transform and target.transform.engine == "vector" and _STATEFUL.search(str(target.transform.config))
    )
    if remembers and asked.replace:
        message = (
            f"the `{remembers[1]}` of `{into}` would drop or hold what is replayed, so its rows cannot be replaced"
        )
        raise Conflict(f"{message}; replay into another source", code="stateful_transform")
    start, end = asked.ends(now)
    period = Period(start, min(end, now))
    engine.archiver.flush(name)
    if not (found := files_in(engine.archiver.place, name, period)):
        raise NotFound(f"the archive has nothing of `{name}` that arrived in that period", code="nothing_archived")
    warnings = [f"the `{remembers[1]}` of `{into}` treats these as records that arrive now"] if remembers else []
    ttl_days = engine.catalog.tables[engine.table_of(target.source)].ttl_days
    oldest = min("-".join(each.path.split("/")[2:5]) for each in found)
    if ttl_days and oldest < f"{now - timedelta(max(0, ttl_days - 1)):%F}":
        warnings.append(
            f"`{into}` keeps rows for {ttl_days} days, so those from {oldest} on that are older expire at once"
        )
    if into == name and not asked.replace:
        warnings.append("rows of that period that are still stored will be there twice; `replace` prevents that")
    replaying = Replaying(files=len(found), size=sum(each.size for each in found), warnings=warnings)
    with engine.lock:
        if other := next((job for job in engine.jobs.running() if job.kind == "replay"), None):
            raise Conflict(f"`{other.source}` is being replayed now; wait for job {other.id}", code="job_running")
        if not dry_run:
            about = {"from": period.start.isoformat(), "to": period.end.isoformat(), "into": into}
            counts = {"records": 0, "after": "", "damaged": [], "warnings": warnings}
            replaying.job = engine.jobs.start("replay", name, None, replace=asked.replace, **about, **counts).id
    return replaying


def run(engine: Engine, work: Work) -> None:
    replay = _Replay(engine, work)
    while True:
        try:
            return replay.run()
        except (StoreError, Busy, Unreachable) as error:
            log.warning("the replay of %s waits: %s", work.job.source, error.message)
            work.remember(waiting_for=error.message)
            work.report(0, _RETRY_SECS)


class _Replay:
    def __init__(self, engine: Engine, work: Work) -> None:
        self._engine, self._work, self._detail = engine, work, work.job.detail
        self._source, self._into = work.job.source, self._detail["into"]
        self._period = Period(*(datetime.fromisoformat(self._detail[end]) for end in ("from", "to")))

    def run(self) -> None:
        engine, detail = self._engine, self._detail
        if "loaded_before" not in detail:
            self._work.report(0, _POLL_SECS)
            engine.archiver.flush(self._source)
            for source in dict.fromkeys((self._into, *self._rerouted_to())):
                engine.wait_for(self._work, land_topic(source), load_topic(source))
            engine.wait_for(self._work, dead_letter_topic("transform"))
            self._work.remember(loaded_before=render(moment(engine.loaded_until())))
            self._work.pause(_POLL_SECS)
        found, seen = files_in(engine.archiver.place, self._source, self._period), set[tuple[int, int]]()
        for done, stored in enumerate(found):
            if stored.path > detail["after"]:
                self._work.report(done / len(found))
                with engine.archiver.place.on_disk(stored.path, engine.folder.scratch) as file:
                    self._replay(file, stored.path, seen)
        detail.pop("waiting_for", None)

    def _replay(self, file: Path, name: str, seen: set[tuple[int, int]]) -> None:
        bus, arrivals, records = self._engine.bus, dict[tuple[int, int], str](), 0
        try:
            for _ in batches_in(file, name, ""):  # All of it is checked before any of it is sent.
                pass
        except Damaged as error:
            return self._work.remember(after=name, damaged=[*self._detail["damaged"], error.message])
        if name.rpartition("-")[0].rpartition("-")[0] not in self._detail["after"]:
            seen.clear()
        for number, page in enumerate(self._pages(file, name, seen)):
            key = f"replay {self._work.job.id} {name} {number}"
            [ticket] = bus.publish([Delivery(page, key, LONG_RECEIPT_SECS)])
            self._engine.wait_until_settled(self._work, ticket)
            arrivals |= {(batch.offset, batch.origin.received_ms): batch.origin.org_id for batch in page}
            records += sum(batch.count for batch in page)
        if arrivals and self._detail["replace"]:
            self._delete_old_rows({ms for _, ms in arrivals}, next(iter(arrivals.values())))
        seen.update(arrivals)
        self._work.remember(after=name, records=self._detail["records"] + records)

    def _pages(self, file: Path, name: str, seen: set[tuple[int, int]]) -> Iterator[list[Batch]]:
        """A restored deployment may archive a batch that the original did too, and then it counts once."""
        page: list[Batch] = []
        size = 0
        for batch in batches_in(file, name, land_topic(self._into)):
            origin = batch.origin
            if self._period.holds(origin.received_ms) and (batch.offset, origin.received_ms) not in seen:
                if self._into != self._source:
                    ingest = json.loads(origin.ingest) | {"replayed_from": self._source}
                    origin = origin._replace(source=self._into, ingest=json.dumps(ingest))
                page.append(replace(batch, origin=origin, awaited=True))
                if (size := size + batch.size) >= _PAGE_BYTES:
                    yield page
                    page, size = [], 0
        if page:
            yield page

    def _rerouted_to(self) -> list[str]:
        transforming = self._engine.transforming.current()
        work = transforming.sources.get(self._into)
        may_reroute = work and work.transform and work.transform.engine == "elastic"
        return sorted(set(transforming.datasets.values()) - {self._into}) if may_reroute else []

    def _delete_old_rows(self, arrivals_ms: set[int], org_id: str) -> None:
        """Rows are known by their arrival, so those that are not in the archive are never touched."""
        times = ", ".join(f"'{datetime.fromtimestamp(each / 1000, UTC):%F %T.%f}'" for each in sorted(arrivals_ms))
        came_from = quote("" if self._into == self._source else self._source)

        def theirs(ingest: str, loaded: str) -> str:
            entered = f"coalesce(nullIf(JSONExtractString({ingest}, 'rerouted_from', 1), ''), _source)"
            return (
                f"_timestamp_received IN ({times}) AND _org_id = {quote(org_id)} AND {entered} = {quote(self._into)}"
                f" AND JSONExtractString({ingest}, 'replayed_from') = {came_from}"
                f" AND {loaded} < {self._detail['loaded_before']}"
            )

        store, rows = self._engine.store, theirs("toJSONString(_tags.^ingest)", "_timestamp_load")
        for table in map(quote_name, dict.fromkeys(map(self._engine.table_of, (self._into, *self._rerouted_to())))):
            if store.across().run(f"SELECT 1 FROM {table} WHERE {rows} LIMIT 1"):
                store.run_in_each(f"DELETE FROM {table} WHERE {rows}")
        # Or to send one again, once the parser is mended, would make a double.
        store.run(
            f"DELETE FROM {DEAD_LETTERS} WHERE service IN ('transform', 'loader') AND {theirs('_ingest', 'timestamp')}"
        )
