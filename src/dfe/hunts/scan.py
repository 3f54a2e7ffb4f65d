"""Many conditions in one pass over a table.

The inner SELECT reads each field that rules search once, as text, and the outer one tests every rule on that. Written
out for each rule, the reading would cost more to plan than the rows cost to scan.
"""

import json
from collections.abc import Sequence

from dfe.hunts.reading import Reading, own
from dfe.model.table import Table
from dfe.sql import likeness
from dfe.sql.tree import Node, any_of, arguments, call, name, render, walk

_CONNECTIVES = ("and", "or", "not")
_HEADER = {
    "uuid": name("_uuid"),
    "org": name("_org_id"),
    "ms": call("toUnixTimestamp64Milli", name("_timestamp")),
    "loaded": call("toUnixTimestamp64Milli", name("_timestamp_load")),
}


def matches_in(reading: Reading, table: Table, conditions: Sequence[Node], bounds: Sequence[Node]) -> str:
    """A SELECT of `probe`, `uuid`, `org`, `ms` and `loaded` for each match, where `probe` counts conditions from 0."""
    shared = _Shared()
    tests = [call("ifNull", shared.outer(each), False) for each in conditions]
    columns = [*((own(key), node) for key, node in _HEADER.items()), *shared.columns.values()]
    named = ", ".join(f"{render(test)} AS hit{at}" for at, test in enumerate(tests))
    hits = [name(f"hit{at}") for at in range(len(tests))]
    header = ", ".join(f"{own(key)} AS {key}" for key in _HEADER)
    probes = f"arrayFilter((probe, hit) -> hit, range({len(hits)}), {render(call('array', *hits))})"
    tested = f"SELECT {header}, {named} FROM ({reading.rows_of(table, columns, bounds)})"
    return f"SELECT arrayJoin({probes}) AS probe, {', '.join(_HEADER)} FROM ({tested}) WHERE {render(any_of(hits))}"


class _Shared:
    def __init__(self) -> None:
        self.columns: dict[str, tuple[str, Node]] = {}

    def outer(self, node: Node) -> Node:
        if (patterns := _patterns_of(node)) is not None:
            marked = call("markedItems", arguments(node)[0])
            lowered = self._column(call("lower", marked)) if node["name"] == "anyILike" else None
            return likeness.like_any(lambda: self._column(marked), lowered, patterns)
        if node.get("name") in _CONNECTIVES and any(_patterns_of(each) is not None for each in walk(node)):
            return call(node["name"], *map(self.outer, arguments(node)))
        return self._column(call("and", node, True))  # As a condition, whatever its type.

    def _column(self, node: Node) -> Node:
        return name(self.columns.setdefault(json.dumps(node), (own(str(len(self.columns))), node))[0])


def _patterns_of(node: Node) -> list[str] | None:
    is_like = node["type"] == "Function" and node["name"] in likeness.FUNCTIONS and len(arguments(node)) == 2
    return likeness.patterns_in(arguments(node)[1]) if is_like else None
