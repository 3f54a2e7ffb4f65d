"""What each term of a search means on one table."""

import re
from dataclasses import dataclass
from datetime import datetime

from dfe.errors import BadQuery
from dfe.model.table import Kind, Table
from dfe.model.times import looks_like_time, parse_time
from dfe.sql.comparisons import network
from dfe.sql.fields import field_of
from dfe.sql.likeness import escaped
from dfe.sql.mirrors import words_index
from dfe.sql.search.parser import Clause, Group, Not, Range, Term, Word
from dfe.sql.tree import Node, all_of, any_of, call, lambda_, literal, moment, name

# Fields with these last names hold sentences, so they are searched by word. All others match whole, as keywords do.
PROSE = frozenset({"message", "msg", "log", "body", "text", "original", "description", "stack_trace", "_raw"})

_OPERATORS = {"<": "less", "<=": "lessOrEquals", ">": "greater", ">=": "greaterOrEquals"}
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?([12]?\d{1,2}|30[0-8]))?")
_PIECE = re.compile(r"\\\W|.", re.DOTALL)
_VALUE = name("value")


@dataclass(frozen=True)
class Terms:
    table: Table
    now: datetime

    def condition(self, clause: Clause) -> Node:
        match clause:
            case Group(operator, clauses):
                return (all_of if operator == "and" else any_of)([self.condition(inner) for inner in clauses])
            case Not(inner):
                return call("not", call("ifNull", self.condition(inner), False))
            case Range(field, ()):
                return self.exists(field)
            case Range(field, bounds):
                return self._range(field, bounds)
            case Term(None | "*", word):
                return self._anywhere(word)
            case Term("_exists_", word):
                return self.exists(word.field)
            case Term(str(field), Word("*", "bare")):
                return self.exists(field)
            case Term(str(field), word):
                return self._some_value(field, self._matches(field, word))
        raise TypeError(clause)

    def _field(self, field: str) -> Node:
        if field == "*":
            raise BadQuery(f"`{field}`: a field's name takes no wildcard", code="invalid_search")
        return field_of(self.table, field)

    def _some_value(self, field: str, test: Node) -> Node:
        return call("anyItem", lambda_("value", test), self._field(field))

    def exists(self, field: str) -> Node:
        target = self._field(field)
        if target == name(field) and field in self.table.by_name:
            sized = self.table.by_name[field].kind in (Kind.ARRAY, Kind.JSON) or field == "_raw"
            return call("notEmpty" if sized else "isNotNull", target)
        return any_of([call("isNotNull", target), self._some_value(field, call("isNotNull", _VALUE))])

    def _anywhere(self, word: Word) -> Node:
        if word == Word("*"):
            return literal(True)
        if word.form == "regex":
            return call("arrayExists", lambda_("value", _whole_regex(word)), call("JSONAllValues", name("_json")))
        in_raw = all_of([call("empty", name("_json")), call("hasWords", name("_raw"), _words(word))])
        places = [call("hasWords", name("_json"), _words(word))]
        own = (column for column in self.table.lean_values if column.kind is not Kind.TIME)
        places += [call("hasWords", name(column.name), _words(word)) for column in own]
        # A word index cannot skip anything if `_raw` may match instead.
        if "_raw" in self.table.by_name and (self.table.lean or not words_index(self.table, "_json", name("_json"))):
            places.append(all_of([call("notEmpty", name("_raw")), in_raw]))
        return any_of(places)

    def _matches(self, field: str, word: Word) -> Node:
        if word.form == "regex":
            return any_of([_whole_regex(word), call("equals", _VALUE, f"/{word.typed}/")])
        if field.rpartition(".")[2] in PROSE and word.text.strip():
            return call("hasWords", _VALUE, _words(word))
        pieces = _PIECE.findall(word.typed)
        if word.form == "bare" and {"*", "?"} & set(pieces):
            like = ({"*": "%", "?": "_"}.get(piece) or escaped(piece[-1]) for piece in pieces)
            return call("like", _VALUE, "".join(like))
        same_text = call("equals", _VALUE, word.text)
        if "/" in word.text and network(word.text):
            return any_of([call("isIPAddressInRange", _VALUE, word.text), same_text])
        if word.form == "bare" and _NUMBER.fullmatch(word.text) and not word.text.lstrip("-").isdigit():
            return any_of([call("equals", _VALUE, float(word.text)), same_text])
        return same_text

    def _range(self, field: str, bounds: tuple[tuple[str, Word], ...]) -> Node:
        limits = [
            (_OPERATORS[operator], self._bound(word, upward=operator in (">", "<="))) for operator, word in bounds
        ]
        if field in ("@timestamp", "timestamp") and all(looks_like_time(word.text) for _, word in bounds):
            field = "_timestamp"
        return self._some_value(field, all_of([call(operator, _VALUE, limit) for operator, limit in limits]))

    def _bound(self, word: Word, upward: bool) -> Node:
        if _NUMBER.fullmatch(word.text) and len(word.text) < 100:
            return literal(int(word.text) if word.text.lstrip("+-").isdigit() else float(word.text))
        if looks_like_time(word.text):
            try:
                return moment(parse_time(word.text, self.now, round_up=upward))
            except ValueError as error:
                raise BadQuery(str(error), code="invalid_search") from None
        return call("toIPv6", word.text) if "/" not in word.text and network(word.text) else literal(word.text)


def _words(word: Word) -> str:
    """As `hasWords` takes it, where only a bare word's wildcards are wild."""
    pieces = _PIECE.findall(word.typed) if word.form == "bare" else [f"\\{character}" for character in word.text]
    return "".join(piece if piece in ("*", "?") else re.sub(r"[*?\\]", r"\\\g<0>", piece[-1]) for piece in pieces)


def _whole_regex(word: Word) -> Node:
    return call("match", _VALUE, f"^(?:{word.typed})$")
