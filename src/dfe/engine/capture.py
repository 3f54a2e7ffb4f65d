"""Look before the leap: what turning capture off would save, and what it would lose."""

from collections.abc import Sequence

from pydantic import BaseModel, ByteSize

from dfe.compiler.insert import HEADER_KEYS
from dfe.compiler.tables import is_hidden
from dfe.engine.composition import Composed
from dfe.engine.core import Engine
from dfe.model.table import Table
from dfe.query.paths import SAMPLED_ROWS, PathFacts, Rows
from dfe.sql.tree import quote, quote_name
from dfe.store.catalog import in_any_database


class LostPath(BaseModel):
    path: str
    coverage_pct: float
    queries: int
    """How many queries have read it."""


class CaptureLoss(BaseModel):
    mode: str
    bytes_stored: int
    bytes_saved: int
    """What the stored rows would not have taken. They keep what they have; the saving is on rows to come."""
    paths_lost: list[LostPath]
    """Those of the newest rows that no column reads."""

    def warnings(self) -> list[str]:
        read = [f"`{each.path}`" for each in self.paths_lost if each.queries]
        saved, stored = (ByteSize(size).human_readable() for size in (self.bytes_saved, self.bytes_stored))
        lost = f"capture off saves about {saved} of {stored}, and new rows lose {len(self.paths_lost)} paths"
        return [lost, *[f"queries have read {', '.join(read[:20])}; promote them first"] * bool(read)]


def capture_loss(engine: Engine, live: Table, composed: Composed, at_risk: Sequence[PathFacts]) -> CaptureLoss:
    dropped = {"json_only": ["_raw"], "raw_only": ["_json"]}.get(composed.capture, ["_json", "_raw"])
    sizes, stored = _column_sizes(engine, live)
    saved = stored * sum(sizes.get(column, 0) for column in dropped) / max(sum(sizes.values()), 1)
    engine.save_path_reads()
    reads = engine.state.path_reads(live.name)
    kept = {*HEADER_KEYS, *(path for each in composed.columns for path in each.directives.paths or [each.name])}
    lost = [
        LostPath(path=facts.path, coverage_pct=round(facts.coverage * 100, 2), queries=reads[facts.path])
        for facts in at_risk
        if not any(facts.path.rsplit(".", up)[0] in kept for up in range(facts.path.count(".") + 1))
    ]
    # With only `_json` off, `_raw` takes the whole record in its place, and no space is saved.
    saved = 0 if composed.capture == "raw_only" else saved
    return CaptureLoss(mode=composed.capture, bytes_stored=stored, bytes_saved=round(saved), paths_lost=lost)


def _column_sizes(engine: Engine, table: Table) -> tuple[dict[str, int], int]:
    """Each column's weight, and the table's size on disk."""
    parts = f"WHERE {in_any_database(engine.store)} AND table = {quote(table.name)} AND active"
    [total] = engine.store.run(f"SELECT sum(bytes_on_disk) AS size FROM {engine.store.system('parts')} {parts}")
    columns_of_parts = f"{engine.store.system('parts_columns')} {parts}"
    by_column = f"SELECT column, sum(column_bytes_on_disk) AS size FROM {columns_of_parts} GROUP BY column"
    sizes = {row["column"]: row["size"] for row in engine.store.run(by_column)}
    if sum(sizes.values()) * 2 < total["size"]:
        # Small parts keep all their columns in one file, so a sample is weighed as it would be compressed.
        columns = [
            name for name, column in table.by_name.items() if not is_hidden(name) and column.default_kind != "ALIAS"
        ]
        weights = ", ".join(f"estimateCompressionRatio('ZSTD')({quote_name(name)})" for name in columns)
        plain = ", ".join(f"sum(byteSize({quote_name(name)}))" for name in columns)
        sample = Rows(table.name).newest(", ".join(map(quote_name, columns)), SAMPLED_ROWS)
        [row] = engine.store.across().run(f"SELECT [{weights}] AS ratios, [{plain}] AS sizes FROM ({sample})")
        sizes = {
            name: size / (ratio or 1) for name, size, ratio in zip(columns, row["sizes"], row["ratios"], strict=True)
        }
    return sizes, total["size"]
