"""A source's fields as its stored rows show them, and the column that each would best become."""

import re
from collections.abc import Container, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from dfe.compiler.importing import column_name
from dfe.compiler.routing import match_condition
from dfe.compiler.tables import is_hidden
from dfe.engine.core import Engine
from dfe.model.base import validated
from dfe.model.directives import source_expr
from dfe.model.names import AUDIT, MAIN
from dfe.model.schema_column import SchemaColumn
from dfe.query.answer import Answer
from dfe.query.paths import PathFacts, Rows, examine, json_type, survey
from dfe.sql.search.terms import PROSE
from dfe.sql.tree import quote_name
from dfe.store.port import Reader

_FEW_VALUES = 256
_MEASURE = re.compile(
    r"bytes|size|length|duration|latency|elapsed|count|total|packets|score|time|(\b|_)([mnu]s|secs?)$"
)
_ITEM_TYPES = {"Int64": "integer", "UInt64": "integer", "Float64": "float", "Bool": "boolean", "JSON": "json"}


class Field(BaseModel):
    path: str
    types: list[str]
    """The types that it arrives in, the commonest first."""
    is_consistent: bool
    """Whether those are all one JSON type."""
    promoted_to: str | None
    column: dict[str, Any]
    """The column that promotion would add."""
    coverage_pct: float | None = None
    distinct_count: int | None = None
    samples: list[Any] = []


class Advice(BaseModel):
    path: str
    queries: int
    coverage_pct: float
    column: dict[str, Any]


class TypeChange(BaseModel):
    path: str
    was: str
    now_also: str
    since: datetime
    promoted_to: str | None


class Advisory(BaseModel):
    source: str
    promote: list[Advice]
    """Paths that queries read from `_json`, the most read first."""
    type_changes: list[TypeChange]


def rows_of(engine: Engine, name: str) -> Rows:
    if name != AUDIT and "_json" in getattr(engine.catalog.tables.get(name), "by_name", ()):
        return Rows(name)
    definitions = engine.definitions
    source = definitions.sources[name].at()
    return Rows(MAIN, match_condition(source, definitions.profiles.readable(), definitions.default_profiles))


def lifted_paths(engine: Engine, name: str) -> dict[str, str]:
    """For each path that a column of the source reads, that column."""
    file = engine.definitions.sources.get(name)
    columns = engine.composer.columns(engine.definitions, file.at()) if file else []
    readers = (
        column
        for column in columns
        if not (column.is_generated or column.directives.computed or column.directives.skip)
    )
    return {path: column.name for column in readers for path in column.directives.paths or [column.name]}


def facts_of(engine: Engine, name: str, reader: Reader, paths: Sequence[str] = (), samples: int = 0) -> list[PathFacts]:
    rows, runner = rows_of(engine, name), engine.runner
    with runner.running(f"the paths of {name}", reader) as query:
        if paths:
            return [facts for path in paths if (facts := examine(runner, query, rows, path, samples))]
        return survey(runner, query, rows, samples)


def fields_of(
    engine: Engine, name: str, reader: Reader, paths: Sequence[str], samples: int, stats: bool
) -> list[Field]:
    lifted = lifted_paths(engine, name)
    taken, fields = set(lifted.values()), []
    for facts in facts_of(engine, name, reader, paths, samples):
        column = drafted(facts, taken - {lifted.get(facts.path)})
        taken.add(column.name)
        fields.append(
            Field(
                path=facts.path,
                types=list(facts.types),
                is_consistent=len(set(map(json_type, facts.types))) == 1,
                promoted_to=lifted.get(facts.path),
                column=column.model_dump(mode="json", exclude_defaults=True),
                coverage_pct=round(facts.coverage * 100, 2) if stats else None,
                distinct_count=facts.distinct if stats else None,
                samples=facts.samples,
            )
        )
    return fields


def sample_rows(engine: Engine, name: str, reader: Reader, limit: int) -> Answer:
    rows, runner = rows_of(engine, name), engine.runner
    shown = (quote_name(column) for column in engine.catalog.tables[rows.table].by_name if not is_hidden(column))
    with runner.running(f"sample rows of {name}", reader) as query:
        result = runner.read(rows.newest(", ".join(shown), limit, finely=True), query)
        return Answer.of(query, result.columns, result.rows, limit)


def advise(engine: Engine, name: str, reader: Reader) -> Advisory:
    engine.save_path_reads()
    lifted, reads = lifted_paths(engine, name), engine.state.path_reads(rows_of(engine, name).table)
    seen = {facts.path: facts for facts in facts_of(engine, name, reader)}
    promote = [
        Advice(
            path=path,
            queries=queries,
            coverage_pct=round(seen[path].coverage * 100, 2),
            column=drafted(seen[path], lifted.values()).model_dump(mode="json", exclude_defaults=True),
        )
        for path, queries in reads.most_common()
        if path in seen and path not in lifted
    ]
    changes = []
    for path, facts in seen.items():
        arrivals: dict[str, datetime] = {}
        for type_name in sorted(facts.types, key=facts.first_seen.__getitem__):
            arrivals.setdefault(json_type(type_name), facts.first_seen[type_name])
        (was, _), *later = arrivals.items()
        changes += [
            TypeChange(path=path, was=was, now_also=kind, since=since, promoted_to=lifted.get(path))
            for kind, since in later
        ]
    return Advisory(source=name, promote=promote, type_changes=changes)


def drafted(facts: PathFacts, taken: Container[str], primitive: str | None = None) -> SchemaColumn:
    """The type that fits most values, unless one is given, and the use case that their spread suggests."""
    name, commonest = column_name(facts.path, taken), next(iter(facts.types), "String")
    keys: dict[str, Any] = {"name": name, "expr": source_expr(facts.path)}
    if commonest.startswith(("Array", "JSON")) and primitive in (None, "string", "integer", "float", "boolean", "ip"):
        item = next((kind for word, kind in _ITEM_TYPES.items() if f"({word}" in f"({commonest}"), "string")
        chosen = primitive or item
        if chosen == "json" or commonest.startswith("Array"):
            listed = {
                "attribute": ["array"],
                "use_case": "exact_match" if chosen in ("string", "integer", "ip") else None,
            }
            return validated(SchemaColumn, keys | {"type": chosen} | ({} if chosen == "json" else listed))
    fitting = max(facts.looks_like, key=facts.looks_like.__getitem__, default="")
    primitive = primitive or (fitting if facts.looks_like.get(fitting, 0) * 2 > facts.values else "string")
    few = 0 < facts.distinct <= min(_FEW_VALUES, facts.values // 10)
    match primitive:
        case "string" | "text" if primitive == "text" or facts.path.rpartition(".")[2] in PROSE:
            keys["use_case"] = "word_search"
        case "boolean":
            keys |= {"use_case": "dimension", "attribute": ["nullable"]}
        case "float" | "datetime" | "timestamp" | "date":
            keys["use_case"] = "range"
        case "integer" if _MEASURE.search(name):
            keys["use_case"] = "range"
        case "string" if few:
            keys |= {"use_case": "dimension", "cardinality": "low"}
        case "string" | "integer" | "ip" | "uuid":
            keys["use_case"] = "dimension" if few else "exact_match"
    return validated(SchemaColumn, keys | {"type": primitive})
