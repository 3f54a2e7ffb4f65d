"""The fields that a rule reads, and whether it can hold for a source that has only some of them."""

from collections.abc import Callable, Iterator, Sequence

from dfe.model.table import Table
from dfe.query.paths import PathFacts
from dfe.sql.fields import stored_at
from dfe.sql.tree import Node, arguments, children, parts


def fields_in(node: Node, bound: frozenset[str] = frozenset()) -> Iterator[str]:
    """As they are written: a view's names, columns, or paths that start `_json.`."""
    if node["type"] == "Identifier" and parts(node)[0] not in bound:
        yield node["name"]
    elif node.get("name") == "lambda":
        parameters, body = arguments(node)
        yield from fields_in(body, bound | {each["name"] for each in arguments(parameters)})
    elif node["type"] != "Subquery":
        yield from (field for child in children(node) for field in fields_in(child, bound))


def places_of(table: Table, field: str) -> list[tuple[str, str | None]]:
    """Each column, and path in it, where a field may be."""
    naming = table.naming if field.partition(".")[0] not in ("_json", "_tags") else None
    return [stored_at(table, each) for each in (naming.fields(field) if naming else [field])]


def paths_of(table: Table, field: str) -> list[str]:
    return [path for column, path in places_of(table, field) if column == "_json" and path]


def outcome(condition: Node, has: Callable[[str], bool]) -> bool | None:
    """What it gives whatever the values are, if that follows from which fields there are."""
    operands = arguments(condition)
    match condition.get("name"):
        case "and" | "or" as operator if condition["type"] == "Function":
            found, deciding = {outcome(each, has) for each in operands}, operator == "or"
            return deciding if deciding in found else None if None in found else not deciding
        case "not":
            return None if (inner := outcome(operands[0], has)) is None else not inner
    return None if all(map(has, fields_in(condition))) else False


class Present:
    """The paths that a source's rows have."""

    def __init__(self, facts: Sequence[PathFacts]) -> None:
        self._with_parents = {each for found in facts for each in _and_above(found.path)}
        self._arrays = {found.path for found in facts if any(each.startswith("Array(JSON") for each in found.types)}

    def __contains__(self, path: str) -> bool:
        """What is inside an array of objects is not listed, so it may be there."""
        return path in self._with_parents or not self._arrays.isdisjoint(_and_above(path))


def _and_above(path: str) -> list[str]:
    return [path.rsplit(".", up)[0] for up in range(path.count(".") + 1)]
