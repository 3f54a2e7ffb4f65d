"""Which of a spreadsheet's columns is its rows' event time, where the store would not find or could not read it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from dfe.errors import Invalid
from dfe.intake.sheet_rows import Numbered
from dfe.model.event_time import TIME_KEYS

_YEAR_LAST = re.compile(r"\d\d?([./-])\d\d?\1(\d{4}|\d\d)(?![\d.])")
_MONTH_FIRST = re.compile(r"[A-Za-z]{3,9}\.? \d\d?(st|nd|rd|th)?,? \d{4}")
_ZONE_LETTERS = re.compile(r"(?<=\d) ([A-Z]{3,4})$")
_DAY_NUMBER = re.compile(r"[34]\d{4}([.,]\d+)?")


@dataclass(frozen=True)
class Timing:
    column: str | None = None
    """Unset, the first of the usual names, in any case. Empty, none."""
    format: str | None = None
    """As for `strptime`."""
    zone: tzinfo | None = None
    """Of a time that names none. Unset, UTC."""
    insists: bool = False
    """Whether a time that needs a format stops the file. If not, its row has the time of arrival."""

    def stamped(
        self, rows: Iterable[Numbered], names: list[str], origin: str, note: Callable[[str], None]
    ) -> Iterator[Numbered]:
        if self.format and not re.search("%[YyGcx]", self.format):
            raise Invalid(f"the time format `{self.format}` has no year; that is %Y, or %y for two digits")
        column, noted = self._column_among(names, origin), False
        for line, cells in rows:
            if column and (value := cells.get(column)):
                if not noted and (doubt := self._doubt(column, value)):
                    place, noted = f"{origin}, line {line}: `{value}`", True
                    if self.insists:
                        raise Invalid(f"{place} {doubt}, or --time '' for the time of arrival")
                    note(f"{place} is not read as a time, so such rows have that of arrival; `dfe send` has options.")
                if self.format or self.zone:
                    cells["_timestamp"] = self._parsed(value, f"{origin}, line {line}")
                elif self.column or column not in TIME_KEYS:
                    cells["_timestamp"] = value
            yield line, cells

    def _column_among(self, names: list[str], origin: str) -> str | None:
        if self.column and self.column not in names:
            raise Invalid(f"{origin}: there is no column `{self.column}`; it has {', '.join(names)}")
        if self.column is not None:
            return self.column
        usual = (name for spelled in (str, str.lower) for key in TIME_KEYS for name in names if spelled(name) == key)
        if not (found := next(usual, None)) and (self.format or self.zone):
            raise Invalid(f"{origin}: give --time, to say which column has the time; it has {', '.join(names)}")
        return found

    def _parsed(self, value: str, place: str) -> str:
        letters = _ZONE_LETTERS.search(value) if self.zone else None
        value = value[: letters.start()] if letters else value
        try:
            at = datetime.strptime(value, self.format) if self.format else datetime.fromisoformat(value)  # noqa: DTZ007
        except (ValueError, re.error) as error:
            raise Invalid(f"{place}: {error}" + "; give --time-format" * (not self.format)) from None
        at = at.replace(tzinfo=at.tzinfo or self.zone or UTC)
        # In the hour that a clock repeats, the letters say which of the two is meant.
        if letters and at.tzname() != letters[1] and (at := at.replace(fold=1)).tzname() != letters[1]:
            raise Invalid(f"{place}: at that time {self.zone} is in {at.tzname()}, and not {letters[1]}")
        return at.isoformat()

    def _doubt(self, column: str, value: str) -> str | None:
        if self.format:
            return None
        if not self.zone and (letters := _ZONE_LETTERS.search(value)) and letters[1] not in ("UTC", "GMT"):
            return "ends in letters that several zones may share; give --timezone"
        if _YEAR_LAST.match(value):
            return "could have its day or its month first; give --time-format, such as '%d/%m/%Y %H:%M'"
        if _MONTH_FIRST.match(value):
            return "needs --time-format, which for Kibana's export is '%b %d, %Y @ %H:%M:%S.%f'"
        could_be_a_duration = value.isdigit() and not self.column and "timestamp" not in column.lower()
        if _DAY_NUMBER.fullmatch(value) and not could_be_a_duration:
            return "looks like a spreadsheet's count of days; save the column as dates"
        return None
