"""Which of a spreadsheet's columns is its rows' event time, where the store would not find or could not read it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from dfe.errors import Invalid
from dfe.intake.sheet_rows import Numbered
from dfe.model.event_time import TIME_KEYS

_YEAR_LAST = re.compile(r"\d\d?([./-])\d\d?\1(\d{4}|\d\d)(?![\d.])")
_DAY_NUMBER = re.compile(r"[34]\d{4}([.,]\d+)?")


@dataclass(frozen=True)
class Timing:
    column: str | None = None
    """Unset, the first of the usual names, in any case. Empty, none."""
    format: str | None = None
    """As for `strptime`."""
    insists: bool = False
    """Whether a time that needs a format stops the file. If not, its row has the time of arrival."""

    def stamped(self, rows: Iterable[Numbered], names: list[str], origin: str) -> Iterator[Numbered]:
        if self.format and not re.search("%[YyGcx]", self.format):
            raise Invalid(f"the time format `{self.format}` has no year; that is %Y, or %y for two digits")
        column = self._column_among(names, origin)
        for line, cells in rows:
            if column and (value := cells.get(column)):
                if self.format:
                    cells["_timestamp"] = _parsed(value, self.format, f"{origin}, line {line}")
                elif self.insists and (doubt := _doubt(column, value)):
                    raise Invalid(f"{origin}, line {line}: `{value}` {doubt}, or --time '' for the time of arrival")
                elif self.column or column not in TIME_KEYS:
                    cells["_timestamp"] = value
            yield line, cells

    def _column_among(self, names: list[str], origin: str) -> str | None:
        if self.column and self.column not in names:
            raise Invalid(f"{origin}: there is no column `{self.column}`; it has {', '.join(names)}")
        if self.column is not None:
            return self.column
        usual = (name for spelled in (str, str.lower) for key in TIME_KEYS for name in names if spelled(name) == key)
        if not (found := next(usual, None)) and self.format:
            raise Invalid(f"{origin}: give --time, to say which column has that format; it has {', '.join(names)}")
        return found


def _parsed(value: str, pattern: str, place: str) -> str:
    try:
        return datetime.strptime(value, pattern).isoformat()  # noqa: DTZ007 (The store reads no zone as UTC.)
    except (ValueError, re.error) as error:
        raise Invalid(f"{place}: {error}") from None


def _doubt(column: str, value: str) -> str | None:
    if _YEAR_LAST.match(value):
        return "could have its day or its month first; give --time-format, such as '%d/%m/%Y %H:%M'"
    if "timestamp" in column.lower() and _DAY_NUMBER.fullmatch(value):
        return "looks like a spreadsheet's count of days; save the column as dates"
    return None
