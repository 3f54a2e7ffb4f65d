"""Senders. Like a real shipper, each tries a request again until it is acknowledged, or gives up on it."""

import json
import uuid

from tests.faults.records import PARSED, record
from tests.faults.rig import Away

_A_REQUEST, _PAUSE_SECS, _TRIES = 20, 0.3, 20
_BAD_SHARE = 0.02
_TRY_LATER = (429, 503)


class Sender:
    """`way` is `ingest`, `keyed` for that with an `Idempotency-Key`, or `bulk`."""

    def __init__(self, rig, ledger, rng, way, streams):
        self._rig, self._ledger, self._rng, self._way, self._streams = rig, ledger, rng, way, streams

    def run(self, stopping):
        while not stopping.wait(_PAUSE_SECS):
            streams = list(self._streams)
            lines = {(number := self._ledger.new_id()): self._line(streams, number) for _ in range(_A_REQUEST)}
            self._deliver(lines, stopping)

    def _line(self, streams, number):
        if self._rng.random() > _BAD_SHARE:
            return json.dumps(record(self._rng.choice(streams), number))
        self._ledger.bad.add(number)
        return self._rng.choice([f'no JSON, "id": {number}', json.dumps(record(PARSED, number) | {"given": "none"})])

    def _deliver(self, lines, stopping):
        key, keyed_at = uuid.uuid4().hex, None
        for _ in range(_TRIES):
            if self._rig.is_up:
                clock_steps = self._rig.clock_steps
                status = self._status_of(lines.values(), key)
                # A key is remembered for ten minutes by the clock, so a step may make it forgotten.
                is_repeat = self._way == "keyed" and keyed_at == self._rig.clock_steps
                if status not in _TRY_LATER and not is_repeat:
                    self._ledger.may_be_stored(lines.keys())
                    keyed_at = clock_steps
                self._ledger.count(f"requests answered {status}" if status else "requests unanswered")
                if status in (200, 202):
                    return self._ledger.acknowledged.update(lines)
                if status not in (None, *_TRY_LATER):
                    return self._ledger.violated(f"a sender by {self._way} was answered {status}")
            if stopping.wait(_PAUSE_SECS):
                return None

    def _status_of(self, lines, key):
        try:
            if self._way != "bulk":
                headers = {"Idempotency-Key": key} if self._way == "keyed" else {}
                return self._rig.send("/ingest", content="\n".join(lines), headers=headers).status_code
            answer = self._rig.send("/logs/_bulk", content="".join(f'{{"create":{{}}}}\n{line}\n' for line in lines))
        except Away:
            return None
        if answer.is_success and answer.json()["errors"]:
            self._ledger.violated(f"_bulk refused an item: {answer.text[:300]}")
        return answer.status_code
