"""A source adopts its past: rows of `main` go through its transform into its table, and then leave `main`.

The rows are taken in pages, by their time of arrival. A page is published under a key of its own, which the bus
remembers, so after a kill it is not published again; and deleting it twice does no harm.
"""

import logging
from contextlib import closing
from dataclasses import replace

from dfe.bus.port import LONG_RECEIPT_SECS, Batch, Delivery
from dfe.compiler.routing import match_condition
from dfe.engine import stored_records
from dfe.engine.core import Engine
from dfe.engine.jobs import Job, Work
from dfe.errors import Busy, Conflict
from dfe.model import transform
from dfe.model.names import MAIN, land_topic, load_topic
from dfe.sql.tree import moment, quote, render
from dfe.store.port import Row, StoreError
from dfe.transform.batches import letters, transformed
from dfe.transform.sandbox import Sandbox

log = logging.getLogger(__name__)

_PAGE_ROWS, _PAGE_BYTES = 50_000, 16 << 20
_RETRY_SECS = 2
_RECEIVED = "toUnixTimestamp64Milli(_timestamp_received)"


def start(engine: Engine, name: str) -> Job:
    with engine.lock:
        definitions = engine.definitions
        if name == MAIN or not (source := definitions.sources[name].deployed):
            raise Conflict(
                f"`{name}` has no table of its own to adopt rows into; deploy a source first", code="not_deployed"
            )
        if source.transform and source.transform.external:
            raise Conflict("DFE cannot run an external transform over stored rows", code="external_transform")
        # Two at once could each take a row that both match.
        if other := next((job for job in engine.jobs.running() if job.kind == "adoption"), None):
            raise Conflict(f"`{other.source}` is adopting rows now; wait for job {other.id}", code="job_running")
        condition = render(match_condition(source, definitions.profiles.readable(), definitions.default_profiles))
        work = (source.work or transform.Work()).model_dump(mode="json", exclude_defaults=True)
        return engine.jobs.start(
            "adoption", name, condition=condition, work=work, until=-1, moved=0, dropped=0, failed=0
        )


def adopt(engine: Engine, work: Work) -> None:
    with closing(Sandbox(engine.confines)) as sandbox:
        adoption = _Adoption(engine, work, sandbox)
        while True:
            try:
                return adoption.run()
            except (StoreError, Busy) as error:
                # To give up between a page's landing and its deletion would leave it in both tables.
                if "page" not in work.job.detail:
                    raise
                log.warning("the adoption of %s waits: %s", work.job.source, error.message)
                work.pause(_RETRY_SECS)


class _Adoption:
    def __init__(self, engine: Engine, work: Work, sandbox: Sandbox) -> None:
        self._engine, self._work, self._sandbox, self._source = engine, work, sandbox, work.job.source
        self._detail = work.job.detail

    def run(self) -> None:
        if "loaded_before" not in self._detail:
            self._settle_on_the_rows()
        if "page" in self._detail:
            self._take(self._detail["page"]["until"])
        for until in self._page_ends():
            self._work.report(sum(self._detail[key] for key in ("moved", "dropped", "failed")) / self._detail["rows"])
            self._take(until)
        if self._detail["rows"]:
            self._engine.store.run_in_each(f"ALTER TABLE {MAIN} APPLY DELETED MASK SETTINGS mutations_sync = 1")

    def _settle_on_the_rows(self) -> None:
        """Those that are loaded once what is on its way to `main` now has got there."""
        self._engine.wait_for(self._work, land_topic(MAIN))
        loaded_before = render(moment(self._engine.loaded_until()))
        self._engine.store.catch_up(MAIN)  # What a lagging replica left out of a page would be deleted with it.
        chosen = f"_timestamp_load < {loaded_before} AND {self._detail['condition']}"
        [counted] = self._engine.store.across().run(f"SELECT count() AS rows FROM {MAIN} WHERE {chosen}")
        self._work.remember(loaded_before=loaded_before, **counted)

    def _rows_after(self, until: int | None = None) -> str:
        detail, times = self._detail, "_timestamp_received {} fromUnixTimestamp64Milli(toInt64({}), 'UTC')"
        tests = [times.format(">", detail["until"]), *[times.format("<=", until)] * (until is not None)]
        return " AND ".join([*tests, f"_timestamp_load < {detail['loaded_before']}", detail["condition"]])

    def _page_ends(self) -> list[int]:
        sample = f"SELECT _json FROM {MAIN} WHERE {self._rows_after()} LIMIT 1000"
        [typical] = self._engine.store.across().run(
            f"SELECT sum(length(toJSONString(_json))) AS size, count() AS rows FROM ({sample})"
        )
        rows = max(1, min(_PAGE_ROWS, _PAGE_BYTES * typical["rows"] // max(typical["size"], 1)))
        arrivals = f"SELECT {_RECEIVED} AS at, count() AS rows FROM {MAIN} WHERE {self._rows_after()} GROUP BY at"
        paged = f"SELECT at, intDiv(sum(rows) OVER (ORDER BY at) - 1, {rows}) AS page FROM ({arrivals})"
        return [
            row["until"]
            for row in self._engine.store.across().run(
                f"SELECT max(at) AS until FROM ({paged}) GROUP BY page ORDER BY 1"
            )
        ]

    def _take(self, until: int) -> None:
        bus, detail, key = self._engine.bus, self._detail, f"adoption {self._work.job.id} {until}"
        if (ticket := bus.ticket_of(key)) is None:
            rows = self._engine.store.across().run(
                f"SELECT {stored_records.COLUMNS} FROM {MAIN} WHERE {self._rows_after(until)}"
            )
            batches = self._transformed(rows, until)
            [ticket] = bus.publish([Delivery(batches, key, LONG_RECEIPT_SECS)])
        self._engine.wait_until_settled(self._work, ticket)
        page = detail["page"]
        staying = f" AND _uuid NOT IN ({', '.join(map(quote, page['staying']))})" if page["staying"] else ""
        self._engine.store.run_in_each(f"DELETE FROM {MAIN} WHERE {self._rows_after(until)}{staying}")
        del detail["page"]
        self._work.remember(until=until, **{each: detail[each] + page[each] for each in ("moved", "dropped", "failed")})

    def _transformed(self, rows: list[Row], until: int) -> list[Batch]:
        """A row that the transform fails on stays in `main`, to be adopted once the transform is mended."""
        given, work = stored_records.batched(rows, self._source), transform.Work(**self._detail["work"])
        batches, staying, dropped = [batch for batch, _ in given], [], 0
        if work.transform or work.enrich:
            datasets = self._engine.transforming.current().datasets
            result = self._sandbox.call(transformed, work, batches, datasets, to_the_end=True)
            staying = [given[each.batch][1][each.line]["_uuid"] for each in result.failed if each.batch is not None]
            merged = [each for each in result.failed if each.batch is None]
            batches, dropped = [*result.batches, *letters(self._source, [], merged)], result.counts["dropped"]
            if result.failed:
                self._detail.setdefault("first_failure", result.failed[0].reason)
        else:
            batches = [replace(batch, topic=load_topic(self._source)) for batch in batches]
        counts = {"moved": len(rows) - len(staying) - dropped, "dropped": dropped, "failed": len(staying)}
        self._work.remember(page={"until": until, "staying": staying, **counts})
        batches = [replace(each, awaited=True) for each in batches]
        # Or a replay that replaces a request's rows would lose those of them that came this way.
        if self._source in self._engine.rules.current().settings.routing.archived_sources:
            left = set(staying)
            leaving = stored_records.batched([row for row in rows if row["_uuid"] not in left], self._source)
            batches += [batch.for_the_archive() for batch, _ in leaving]
        return batches
