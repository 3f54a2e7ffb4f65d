"""Delete by query: for leaked secrets and erasure requests."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from dfe.compiler.header import HEADER_NAMES
from dfe.engine.core import Engine
from dfe.engine.jobs import Work
from dfe.model.base import Definition, Text
from dfe.model.table import Table
from dfe.query.search import SearchRequest, chosen_tables, time_bounds
from dfe.sql.search import condition
from dfe.sql.tree import Node, aliased, all_of, call, literals, moment, name, quote, quote_name, select
from dfe.store.port import Reader, Row

_PAGE_ROWS = 50_000


class Deletion(Definition):
    query: Text = Field(pattern=r"\S")
    """In the search language. `*` is every row."""
    source: Text | list[Text] | None = None
    """A name, a glob or a list of either. Unset, every source."""
    from_: Text | None = Field(None, alias="from")
    to: Text | None = None


class Deleted(BaseModel):
    rows: int
    by_source: dict[str, int]
    job: str | None = None


def delete(engine: Engine, asked: Deletion, reader: Reader, dry_run: bool) -> Deleted:
    now = datetime.now(UTC)
    stored = {key: each for key, each in engine.catalog.visible_to(reader).items() if key in engine.catalog.tables}
    chosen = [table.name for table in chosen_tables(stored, asked.source)]
    search, count = _Search(engine, asked, reader, now, chosen), aliased(call("count"), "rows")
    found = {key: search.read(key, count)[0]["rows"] for key in dict.fromkeys([*chosen, *_detection_tables(engine)])}
    deleted = Deleted(rows=sum(found.values()), by_source={table: rows for table, rows in found.items() if rows})
    if deleted.rows and not dry_run:
        # The query may be the secret itself, so it is kept out of the job's detail, and forgotten at its end.
        private = {"asked": asked.model_dump(), "reader": vars(reader), "at": now.isoformat(), "chosen": chosen}
        deleted.job = engine.jobs.start(
            "deletion", ", ".join(deleted.by_source), private, rows=deleted.by_source, deleted=0
        ).id
    return deleted


def run(engine: Engine, work: Work) -> None:
    private, detail = work.job.private, work.job.detail
    asked, reader = Deletion.model_validate(private["asked"]), Reader(**private["reader"])
    search = _Search(
        engine, asked, reader, datetime.fromisoformat(private["at"]), private.get("chosen", detail["rows"])
    )
    try:
        for table in detail["rows"]:
            while rows := search.read(table, name("_uuid"), _PAGE_ROWS):
                _erase(engine, table, ", ".join(quote(row["_uuid"]) for row in rows))
                work.remember(deleted=detail["deleted"] + len(rows))
                work.report(detail["deleted"] / sum(detail["rows"].values()))
    finally:
        # Until this, the rows are only hidden.
        for table in {*detail["rows"], *_detection_tables(engine)}:
            engine.store.run_in_each(f"ALTER TABLE {quote_name(table)} APPLY DELETED MASK SETTINGS mutations_sync = 1")


def _detection_tables(engine: Engine) -> list[str]:
    return [key for key, table in engine.catalog.tables.items() if table.holds_detections]


def _erase(engine: Engine, table: str, uuids: str) -> None:
    """With the copies that detections hold. Those go first, as only their events lead to them."""
    for copies in (f"FROM {quote_name(each)} WHERE matched_uuid IN ({uuids})" for each in _detection_tables(engine)):
        if engine.store.across().run(f"SELECT 1 {copies} LIMIT 1"):
            engine.store.run_in_each(f"DELETE {copies}")
    engine.store.run_in_each(f"DELETE FROM {quote_name(table)} WHERE _uuid IN ({uuids})")


@dataclass(frozen=True)
class _Search:
    engine: Engine
    asked: Deletion
    reader: Reader
    now: datetime
    chosen: Collection[str]

    def read(self, table_name: str, what: Node, limit: int | None = None) -> list[Row]:
        """Only of rows that were loaded when it was asked, or a stream that goes on matching would keep it going."""
        table, runner = self.engine.catalog.tables[table_name], self.engine.runner
        times = time_bounds(SearchRequest.model_validate(self.asked.model_dump(include={"from_", "to"})), self.now)
        found = self._condition(table) if table_name in self.chosen else self._copies_in(table)
        tests = [found, *times, call("lessOrEquals", name("_timestamp_load"), moment(self.now))]
        with runner.running("a deletion", self.reader) as query:
            sql = runner.prepared(select([what], table.name, all_of(tests), limit=limit), self.reader)
            return runner.read(sql, query).rows

    def _condition(self, table: Table, keeps: Callable[[str], bool] = lambda _: True) -> Node:
        kept = replace(table, columns=tuple(column for column in table.columns if keeps(column.name)))
        return condition(self.asked.query, kept, self.now)

    def _copies_in(self, detections: Table) -> Node:
        """A copy outlives an event that expires or is adopted. It is found if it has all that the search names."""
        on_a_copy = self._condition(detections, HEADER_NAMES.__contains__)
        tables = (replace(self.engine.catalog.tables[each], lean=False) for each in self.chosen)
        alike = [each.name for each in tables if self._condition(each, lambda column: column != "_raw") == on_a_copy]
        sources = literals([] if "_raw" in self.asked.query else alike)
        return all_of([on_a_copy, call("has", sources, name("source_table"))])
