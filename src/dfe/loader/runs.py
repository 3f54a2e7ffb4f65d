"""Batches as the rows that an insert reads. A whole batch is one row, so Python does no work for each record."""

import struct
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from uuid import UUID

from dfe.bus.port import Batch
from dfe.compiler.insert import INCOMING
from dfe.store.port import Incoming

_LOW_PLACE_BITS = 62


@dataclass(frozen=True)
class Run:
    """Records that follow one another in a batch."""

    batch: Batch
    first: int
    count: int
    lines: bytes
    original: bytes = b""
    """A lone record's exact bytes, where the JSON type cannot keep all of it."""

    @classmethod
    def of(cls, batch: Batch) -> "Run":
        return cls(batch, 0, batch.count, batch.lines)

    @property
    def uuid(self) -> int:
        """The first record's. A version 7 UUID made of its time and place on the bus, so a replay gives the same."""
        high, low = divmod(self.batch.place + self.first, 1 << _LOW_PLACE_BITS)
        time_and_version = self.batch.origin.received_ms << 16 | 0x7000 | high
        return time_and_version << 64 | 1 << 63 | low

    def singles(self) -> list["Run"]:
        lines = enumerate(self.lines.split(b"\n"), self.first)
        return [Run(self.batch, number, 1, line, self.original) for number, line in lines]

    def kept_exactly(self, as_stored: bytes) -> "Run":
        return replace(self, lines=as_stored, original=self.original or self.lines)


def uuids(rows: Iterable[dict[str, str]]) -> set[int]:
    return {UUID(row["uuid"]).int for row in rows}


def changed(runs: Iterable[Run], chosen: Collection[int], change: Callable[[Run], Iterable[Run]]) -> list[Run]:
    """The runs, with each record whose uuid is chosen replaced by what `change` makes of it."""
    result: list[Run] = []
    for run in runs:
        if chosen and any(uuid in chosen for uuid in range(run.uuid, run.uuid + run.count)):
            result += (new for one in run.singles() for new in (change(one) if one.uuid in chosen else [one]))
        else:
            result.append(run)
    return result


def incoming(runs: Iterable[Run]) -> Incoming:
    return Incoming(INCOMING, b"".join(part for run in runs for part in _row(run)))


def _row(run: Run) -> Iterator[bytes]:
    source, org_id, received_ms, ingest = run.batch.origin
    for text in (org_id, source, ingest):
        yield from _string(text.encode())
    yield struct.pack("<3Q", received_ms, *divmod(run.uuid, 1 << 64))
    yield from _string(run.lines)
    yield from _string(run.original)


def _string(content: bytes) -> tuple[bytes, bytes]:
    size, prefix = len(content), bytearray()
    while size >= 0x80:
        prefix.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*prefix, size]), content
