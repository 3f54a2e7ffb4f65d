"""An expression together with what is known of its type, and how to read it as another."""

from dataclasses import dataclass, replace

from dfe.model.table import Kind
from dfe.sql import readings
from dfe.sql.tree import Node, call, first_of, lambda_, name

NUMERIC = (Kind.INTEGER, Kind.NUMBER)


@dataclass(frozen=True)
class Path:
    """A path into a JSON column, which is named as the query qualified it."""

    column: tuple[str, ...]
    path: str

    def node(self) -> Node:
        return readings.json_path(self.column, self.path)

    def or_object(self) -> Node:
        return readings.json_path_or_object(self.column, self.path)


@dataclass(frozen=True)
class Value:
    node: Node
    kind: Kind = Kind.UNKNOWN
    loose: bool = False
    """It comes from a record, so each use decides its type. For an array, this is said of its items."""
    path: Path | None = None
    as_sent: Node | None = None
    """What to show for it, where `node` has lost the type that it arrived with."""
    words_index: Node | None = None
    """What a word index is built on, if one covers this value."""
    index_answers: bool = False
    """That index may answer in place of the value, and not only say where to look."""
    lifted: "Value | None" = None
    """A column that holds this value converted to its type. With one, the value is known to be a scalar."""
    alternatives: "tuple[Value, ...]" = ()
    """Every place where it may be. A search looks in them all."""

    def at(self, node: Node) -> "Value":
        """A value like this one, found at another expression."""
        return Value(node, self.kind, self.loose)

    def loosened(self) -> "Value":
        return replace(self, loose=True)

    @property
    def is_loose_scalar(self) -> bool:
        return self.loose and self.kind is not Kind.ARRAY

    @property
    def shown(self) -> Node:
        return self.as_sent or self.node

    @property
    def text(self) -> Node:
        if self.kind is Kind.TEXT:
            return self.node
        text = readings.as_text(self.node)
        return readings.unmapped(text) if self.kind is Kind.IP else text

    def read_as(self, reading: str) -> Node:
        """This value as a `Kind`, as `items` or `numbers`, or as a sort key. A value with a type of its own stays."""
        if not self.loose or reading == self.kind or (reading == Kind.NUMBER and self.kind is Kind.INTEGER):
            return self.node
        # An integer column is no help here: it holds NULL for a fraction, which this would cut short.
        if self.lifted and reading == self.lifted.kind and reading not in (Kind.INTEGER, Kind.TEXT):
            return self.lifted.node
        match reading:
            case Kind.TEXT:
                return self.text
            case Kind.NUMBER:
                return readings.as_number(self.text)
            case Kind.INTEGER:
                truncated = call("accurateCastOrNull", call("trunc", self.read_as(Kind.NUMBER)), "Int64")
                return first_of([call("toInt64OrNull", self.text), truncated])
            case Kind.BOOLEAN:
                return readings.as_boolean(self.text)
            case Kind.TIME:
                return readings.as_time(self.text)
            case Kind.IP:
                return readings.as_ip(self.text)
            case Kind.UUID:
                return call("toUUIDOrNull", self.text)
            case "items" | Kind.ARRAY:
                return readings.as_items(self.shown)
            case "numbers":
                number = call("ifNull", readings.as_number(name("item")), 0)
                return call("arrayMap", lambda_("item", number), self.read_as("items"))
            case "order":
                return call("tuple", call("ifNull", self.read_as(Kind.NUMBER), 0), call("ifNull", self.text, ""))
        return self.shown


def loose_text(node: Node) -> Value:
    return Value(node, Kind.TEXT, loose=True)


_LITERAL_KINDS = {
    "String": Kind.TEXT,
    "Bool": Kind.BOOLEAN,
    "Float64": Kind.NUMBER,
    "Int64": Kind.INTEGER,
    "UInt64": Kind.INTEGER,
    "Array": Kind.ARRAY,
}


def of_literal(node: Node) -> Value:
    return Value(node, _LITERAL_KINDS.get(node["value"]["field_type"], Kind.UNKNOWN))


def constant(node: Node) -> object:
    """A literal's Python value, or None for anything else."""
    return node["value"]["value"] if node["type"] == "Literal" else None
