"""What a field's name means on one table, wherever a person writes one outside SQL."""

from dfe.model.table import Kind, Table
from dfe.sql.readings import json_path
from dfe.sql.tree import Node, name


def stored_at(table: Table, field: str) -> tuple[str, str | None]:
    """A column, and the path in it if there is one."""
    column, _, path = field.partition(".")
    # A column named for its own path answers through the path, which also has the values that did not fit.
    if field in table.by_name and field != "timestamp" and table.mirrors.get(field) != field:
        return field, None
    if path and column in table.by_name and table.by_name[column].kind is Kind.JSON:
        return column, path
    return "_json", field


def field_of(table: Table, field: str) -> Node:
    if table.naming and not field.startswith(("_json.", "_tags.")):
        return name(field)
    column, path = stored_at(table, field)
    return name(column) if path is None else json_path(column, path)
