"""The transform service: each worker moves batches from `NAME_land`, through its sandbox, to `NAME_load`.

What a batch gave, its leaving the bus and the transform's new state are one transaction, so a kill loses nothing and
repeats nothing.
"""

import logging
import math
import threading
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dfe import metrics
from dfe.bus.port import Batch, Bus, Memory
from dfe.folder import Watched
from dfe.model.names import land_topic
from dfe.model.transform import Transforming, Work
from dfe.transform.batches import Transformed, letters, transformed
from dfe.transform.sandbox import Sandbox

log = logging.getLogger(__name__)

_POLL_SECS = 0.02
_RETRY_SECS = 2
_BYTES_A_TURN = 1 << 20


@dataclass(frozen=True)
class _Fault:
    cause: str
    retry_at: float


class Worker:
    def __init__(self, bus: Bus, settings: Watched[Transforming], sandbox: Sandbox, share: tuple[int, int]) -> None:
        """`share` is this worker's number, and how many there are."""
        self._bus, self._settings, self._sandbox, self._share = bus, settings, sandbox, share
        self._faults: dict[str, _Fault] = {}

    def warnings(self) -> list[str]:
        stuck = list(self._faults.items())
        return [
            f"the records of `{source}` wait, as its transform cannot run: {fault.cause}" for source, fault in stuck
        ]

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if not self._round(stopping):
                self._sandbox.rest_if_idle()
                stopping.wait(_POLL_SECS)
        self._sandbox.close()

    def _round(self, stopping: threading.Event) -> bool:
        """Give each source one turn, and say whether any had work."""
        settings, was_busy = self._settings.current(), False
        waiting = {each.topic for each in self._bus.backlogs() if each.consumer == "transform"}
        due = self._bus.memories()
        sources = {source for source in settings.sources if land_topic(source) in waiting}
        sources |= {source for source, at in due.items() if at <= time.time() or source not in settings.sources}
        self._faults = {source: fault for source, fault in self._faults.items() if source in sources}
        for source in sorted(sources):
            if stopping.is_set() or (source in self._faults and time.monotonic() < self._faults[source].retry_at):
                continue
            try:
                was_busy |= self._turn(source)
                self._faults.pop(source, None)
            except Exception as error:
                if source not in self._faults:
                    log.warning("the records of `%s` wait, as its transform cannot run: %s", source, error)
                self._faults[source] = _Fault(str(error)[:1000], time.monotonic() + _RETRY_SECS)
        return was_busy

    def _turn(self, source: str) -> bool:
        is_ours = zlib.crc32(source.encode()) % self._share[1] == self._share[0]
        settings, memory = self._settings.current(), self._bus.memory(source) if is_ours else None
        work = settings.sources.get(source)
        if memory and (work is None or memory.of != work.model_dump_json()):
            ended = self._sandbox.call(transformed, Work.model_validate_json(memory.of), [], {}, memory.snapshot, True)
            return self._commit(source, [], ended, replace(memory, snapshot=b""))
        if work is None or (work.is_stateful and not is_ours):
            return False
        batches = self._bus.read(land_topic(source), _BYTES_A_TURN, (0, 1) if work.is_stateful else self._share)
        # A batch that was sent after a deploy must not meet the version before it.
        if not (batches or memory) or self._settings.current() is not settings:
            return False
        result = self._sandbox.call(transformed, work, batches, settings.datasets, memory.snapshot if memory else b"")
        remembered = Memory(source, work.model_dump_json(), result.snapshot, result.next_release or math.inf)
        return self._commit(source, batches, result, remembered if work.is_stateful else None)

    def _commit(self, source: str, batches: Sequence[Batch], result: Transformed, memory: Memory | None) -> bool:
        if self._bus.commit("transform", batches, [*result.batches, *letters(source, batches, result.failed)], memory):
            for outcome in ("parsed", "failed", "dropped", "handled"):
                metrics.TRANSFORMED.labels(source, outcome).inc(result.counts[outcome])
            metrics.ORIGINAL_RESTORED.labels(source).inc(result.counts["restored"])
            metrics.DEAD_LETTERED.labels("transform").inc(len(result.failed))
        return True
