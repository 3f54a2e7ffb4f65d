"""Shortcuts from the common date formats to the default output, on `datetime`, which is written in C.

A shortcut gives the same text as the general way, or gives up.
"""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from dfe.elastic.dates.elements import ZONE, Number, Reader, Word, ZoneName, read_offset
from dfe.elastic.dates.errors import DateError
from dfe.elastic.dates.formatter import Formatter
from dfe.elastic.dates.ingest import Clock
from dfe.elastic.dates.zones import EPOCH, Zone, fixed_zone, offset_text, zone_of

DEFAULT_OUTPUT = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
UNSURE = ""
"""What a shortcut gives when only the general way can tell. It gives None for text that cannot match."""

Shortcut = Callable[[str, Zone], str | None]

_NUMBERS = {text: number for number in range(60) for text in (str(number), f"{number:02}")}
_REQUIRED = ("MONTH_OF_YEAR", "DAY_OF_MONTH", "HOUR_OF_DAY", "MINUTE_OF_HOUR", "SECOND_OF_MINUTE")
_OF_THE_HOUR = ("year", "MONTH_OF_YEAR", "DAY_OF_MONTH", "HOUR_OF_DAY", ZONE, "OFFSET_SECONDS")
_WITHIN_THE_HOUR = ("MINUTE_OF_HOUR", "SECOND_OF_MINUTE", "NANO_OF_SECOND")
_LAST_MILLISECOND = 200_000_000_000_000
_MINUTES, _MILLIS = [f"{number:02}" for number in range(60)], [f"{number:03}" for number in range(1000)]
_PADDED = {text: _MINUTES[number] for text, number in _NUMBERS.items()}
_HOURS_KEPT = 512

_Ends = tuple[str, str]
"""What stands before the minutes and after the milliseconds, which all the times of one hour share."""


@lru_cache(maxsize=256)
def _suffix(offset: timedelta) -> str:
    return offset_text(int(offset.total_seconds()))[:6] if offset else "Z"


def _written(instant: datetime, millis: str, zone: Zone) -> str:
    if zone.fixed == 0:
        return f"{instant.isoformat()}.{millis}Z"
    local = zone.rules.fromutc(instant.replace(tzinfo=zone.rules))
    return f"{local.isoformat()[:19]}.{millis}{_suffix(local.utcoffset())}"


def _from_millis(millis: int, zone: Zone) -> str:
    if millis > _LAST_MILLISECOND:
        return UNSURE
    hour, within = divmod(millis // 1000, 3600)
    if ends := _epoch_hour(hour, zone.id):
        return f"{ends[0]}{_MINUTES[within // 60]}:{_MINUTES[within % 60]}.{_MILLIS[millis % 1000]}{ends[1]}"
    return _written(EPOCH + timedelta(0, millis // 1000), _MILLIS[millis % 1000], zone)


@lru_cache(maxsize=_HOURS_KEPT)
def _epoch_hour(hour: int, zone_id: str) -> _Ends | None:
    return _shared_ends(lambda seconds: _written(EPOCH + timedelta(0, hour * 3600 + seconds), "000", zone_of(zone_id)))


def _shared_ends(write: Callable[[int], str]) -> _Ends | None:
    """`write` gives the text of a second of some hour. None if the minutes shift, or the clocks change, in it."""
    first, last = write(0), write(3599)
    ends = first[:14], first[23:]
    return ends if (first, last) == ("00:00.000".join(ends), "59:59.000".join(ends)) else None


def _unix(text: str, zone: Zone) -> str | None:
    if text.isdecimal() and text.isascii() and len(text) < 19:
        return _from_millis(int(text) * 1000, zone)
    return None if ":" in text else UNSURE


def _unix_ms(text: str, zone: Zone) -> str | None:
    if text.isdecimal() and text.isascii() and len(text) < 19:
        return _from_millis(int(text), zone)
    return None if ":" in text else UNSURE


def _no_shortcut(_text: str, _zone: Zone) -> str:
    return UNSURE


def shortcut_for(name: str, formatter: Formatter | None, clock: Clock) -> Shortcut:
    if formatter is None:
        return {"UNIX": _unix, "UNIX_MS": _unix_ms}.get(name, _no_shortcut)
    match = formatter.expression.fullmatch
    return _by_groups(formatter, clock) or (lambda text, _: match(text) and UNSURE)


def _role(reader: Reader) -> str | None:
    """Which of a shortcut's variables a group fills, if it can fill any."""
    match reader:
        case Number("YEAR" | "YEAR_OF_ERA", base=0):
            return "year"
        case Number(field) if field in _REQUIRED:
            return field
        case Number():
            return None
        case Word(field):
            return field if field in ("MONTH_OF_YEAR", "DAY_OF_WEEK") else None
    return reader.field


def _by_groups(formatter: Formatter, clock: Clock) -> Shortcut | None:
    readers = formatter.readers
    roles = [_role(reader) for reader in readers]
    checks_weekday = {"YEAR", "DAY_OF_WEEK"} <= {reader.field for reader in readers}
    if None in roles or checks_weekday or not set(_REQUIRED) <= set(roles):
        return None
    match = formatter.expression.fullmatch
    # Past the last group stands a None, for each variable that no group fills.
    pick_hour, pick_rest = (
        itemgetter(*[roles.index(role) if role in roles else len(roles) for role in variables])
        for variables in (_OF_THE_HOUR, _WITHIN_THE_HOUR)
    )
    repeats = [index + 1 for index, role in enumerate(roles) if role in roles[:index]]
    month_reader = readers[roles.index("MONTH_OF_YEAR")]
    months = month_reader.values if isinstance(month_reader, Word) else _NUMBERS
    zone_reader = next((reader for reader in readers if isinstance(reader, ZoneName)), ZoneName())

    def write(parts: tuple[Any, ...], this_year: int, zone: Zone, seconds: int, millis: str = "000") -> str:
        year, month, day, hour, name, offset = parts
        written_in = fixed_zone(read_offset(offset)) if offset else zone
        written_in = zone_reader.read(name) if name else written_in
        if year is None:
            year, written_in = this_year, zone
        moment = datetime(int(year), months[month], _NUMBERS[day], _NUMBERS[hour], *divmod(seconds, 60))  # noqa: DTZ001
        if written_in.fixed != 0:
            moment -= written_in.rules.utcoffset(moment) or timedelta()
        return _written(moment, millis, zone)

    @lru_cache(maxsize=_HOURS_KEPT)
    def ends_of(parts: tuple[Any, ...], this_year: int, zone_id: str) -> _Ends | None:
        return _shared_ends(partial(write, parts, this_year, zone_of(zone_id)))

    def shortcut(text: str, zone: Zone) -> str | None:
        if not (found := match(text)):
            return None
        for number in repeats:
            if found[number] is not None:
                return UNSURE
        groups = (*found.groups(), None)
        parts, (minute, second, fraction) = pick_hour(groups), pick_rest(groups)
        this_year = _year_of(clock() // 86_400) if parts[0] is None else 0
        millis = (fraction + "00")[:3] if fraction else "000"
        try:
            if ends := ends_of(parts, this_year, zone.id):
                return f"{ends[0]}{_PADDED[minute]}:{_PADDED[second]}.{millis}{ends[1]}"
            return write(parts, this_year, zone, _NUMBERS[minute] * 60 + _NUMBERS[second], millis)
        except (KeyError, ValueError, OverflowError, DateError):
            return UNSURE

    return shortcut


@lru_cache(maxsize=1)
def _year_of(epoch_day: float) -> int:
    return time.gmtime(epoch_day * 86_400).tm_year
