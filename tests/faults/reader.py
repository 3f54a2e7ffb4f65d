"""Asks questions whose answers are known, of tables that are being promoted, adopted from and merged."""

import json

from tests.faults.records import FIELDS, PLAIN, STILL, STILL_IN_MAIN, record
from tests.faults.rig import Away

_PAUSE_SECS = 0.4


class Reader:
    def __init__(self, rig, ledger, rng, still_ids):
        self._rig, self._ledger, self._rng, self._still_ids = rig, ledger, rng, still_ids

    def run(self, stopping):
        while not stopping.wait(_PAUSE_SECS):
            try:
                self._rng.choice([self._sum, self._sum, self._search, self._own_write])()
            except Away:
                self._ledger.count("queries unanswered")

    def _chosen(self):
        stream, table = self._rng.choice([(STILL, STILL), (STILL_IN_MAIN, "main")])
        field = self._rng.choice(list(FIELDS))
        value = self._rng.choice(self._still_ids[stream]) % FIELDS[field]
        return stream, table, field, value, [each for each in self._still_ids[stream] if each % FIELDS[field] == value]

    def _sum(self):
        stream, table, field, value, ids = self._chosen()
        chosen = f"FROM {table} WHERE _json.stream = '{stream}' AND _json.{field} = {value}"
        sql = f"SELECT count() AS n, toInt64(sum(_json.id)) AS total {chosen}"
        self._expect("/query", {"sql": sql}, [{"n": len(ids), "total": sum(ids)}])

    def _search(self):
        stream, table, field, value, ids = self._chosen()
        self._find(f"stream:{stream} AND {field}:{value}", table, ids)

    def _own_write(self):
        number = self._ledger.new_id()
        self._ledger.may_be_stored([number])
        answer = self._rig.send("/ingest?wait=true", content=json.dumps(record(PLAIN, number)))
        if answer.status_code == 202:
            self._ledger.acknowledged.add(number)
            self._find(f"id:{number}", PLAIN, [number])
        elif answer.status_code not in (408, 503):
            self._ledger.violated(f"a sender who waits was answered {answer.status_code}: {answer.text[:300]}")

    def _find(self, query, table, ids):
        asked = {"query": query, "source": table, "limit": len(ids) + 1}
        self._expect("/search", asked, ids, lambda rows: sorted(row["_json"]["id"] for row in rows))

    def _expect(self, path, asked, right, read=list):
        answer = self._rig.api("POST", path, json=asked)
        self._ledger.count(f"queries answered {answer.status_code}")
        if answer.status_code == 200:
            if (found := read(answer.json()["rows"])) != right:
                self._ledger.violated(f"{asked} gave {str(found)[:200]}, not {str(right)[:200]}")
        elif answer.status_code != 503:
            self._ledger.violated(f"{asked} was answered {answer.status_code}: {answer.text[:300]}")
