"""Delete by query: for leaked secrets and erasure requests."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field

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
    # A detection holds a copy of its event.
    tables = dict.fromkeys([*chosen, *(key for key, each in stored.items() if each.holds_detections)])
    count = aliased(call("count"), "rows")
    found = {key: _read(engine, stored[key], asked, reader, now, chosen, count)[0]["rows"] for key in tables}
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
    now = datetime.fromisoformat(private["at"])
    for table_name in detail["rows"]:
        table, quoted = engine.catalog.tables[table_name], quote_name(table_name)
        try:
            while rows := _read(
                engine, table, asked, reader, now, private.get("chosen", ()), name("_uuid"), _PAGE_ROWS
            ):
                engine.store.run_in_each(
                    f"DELETE FROM {quoted} WHERE _uuid IN ({', '.join(quote(row['_uuid']) for row in rows)})"
                )
                work.remember(deleted=detail["deleted"] + len(rows))
                work.report(detail["deleted"] / sum(detail["rows"].values()))
        finally:
            # Until this, the rows are only hidden.
            engine.store.run_in_each(f"ALTER TABLE {quoted} APPLY DELETED MASK SETTINGS mutations_sync = 1")


def _read(
    engine: Engine,
    table: Table,
    asked: Deletion,
    reader: Reader,
    now: datetime,
    chosen: Sequence[str],
    what: Node,
    limit: int | None = None,
) -> list[Row]:
    """Only of rows that were loaded when it was asked, so that a stream which goes on matching cannot keep it going."""
    times = time_bounds(SearchRequest.model_validate(asked.model_dump(include={"from_", "to"})), now)
    tests = [condition(asked.query, table, now), *times, call("lessOrEquals", name("_timestamp_load"), moment(now))]
    if table.holds_detections and table.name not in chosen:
        tests.append(call("has", literals(chosen), name("source_table")))
    with engine.runner.running("a deletion", reader) as query:
        sql = engine.runner.prepared(select([what], table.name, all_of(tests), limit=limit), reader)
        return engine.runner.read(sql, query).rows
