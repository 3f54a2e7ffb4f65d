"""Those who change definitions: one makes sources, deploys them and adopts; one promotes and demotes."""

import itertools
import time
from contextlib import suppress

from tests.faults import checks
from tests.faults.records import FIELDS, PARSED, PLAIN, STILL, TRANSFORM
from tests.faults.rig import Away

_PAUSE_SECS, _PATIENCE_SECS = 0.25, 180


class _Administrator:
    def __init__(self, rig, ledger, rng):
        self._rig, self._ledger, self._rng = rig, ledger, rng

    def _ask(self, method, path, if_done=None, if_cut_short=lambda: None, **options):
        """Again until it is answered. `if_done` is the refusal that shows that an earlier try went through."""
        is_repeat = False
        for _ in self._patiently(f"an answer to {method} {path}"):
            with suppress(Away):
                answer = self._rig.api(method, path, **options)
                if answer.is_success or (is_repeat and if_done and if_done in answer.text):
                    return answer.json()
                assert answer.status_code == 503, f"{method} {path} was answered {answer.status_code}: {answer.text}"
            is_repeat = True
            if_cut_short()

    def _change(self, source, path, if_done=None, **options):
        """A change that is cut short must be made or undone whole, without being asked for again."""

        def settle():
            for _ in self._patiently(f"the table and the definition of `{source}` to agree after POST {path}"):
                if not checks.disagreements(self._ask, source):
                    return self._ledger.count("changes cut short")

        answer = self._ask("POST", path, if_done, settle, **options)
        self._ledger.count(path.rpartition("/")[2])
        return answer

    def _patiently(self, what):
        """Patience runs only from the last fault, as a slow machine may get little done between two."""
        began = time.monotonic()
        while time.monotonic() < max(began, self._rig.last_fault_at) + _PATIENCE_SECS:
            yield
            time.sleep(_PAUSE_SECS)
        raise AssertionError(f"waited {_PATIENCE_SECS} s for {what}")

    def _finished(self, job):
        for _ in self._patiently(f"the job {job} to end"):
            if (found := self._ask("GET", f"/jobs/{job}"))["state"] != "running":
                return found


class Adopter(_Administrator):
    """Lets a stream land in `main`, gives it a source, and adopts its past. A used source is switched off first."""

    def __init__(self, rig, ledger, rng, streams, most_sources):
        super().__init__(rig, ledger, rng)
        self._streams, self._most_sources = streams, most_sources

    def run(self, stopping):
        for turn in itertools.count():
            name, is_new = f"wave{turn % self._most_sources}", turn < self._most_sources
            if not is_new:
                self._ask("PATCH", f"/sources/{name}", json={"state": "disabled"})
            self._streams.append(name)
            time.sleep(1.5)
            self._deploy(name, is_new)
            self._adopt(name)
            self._streams.remove(name)
            if stopping.is_set():
                return

    def _deploy(self, name, is_new):
        columns = [{"name": field, "type": "integer"} for field in self._rng.sample(list(FIELDS), 2)]
        keys = {"transform": self._rng.choice([TRANSFORM, None]), "schema": {"additional_fields": columns}}
        if is_new:
            source = {"source": name, "match": {"field": "stream", "value": name}}
            self._ask("POST", "/sources", "already a source", json=source | keys)
            self._ledger.count("sources made")
        else:
            self._ask("PUT", f"/sources/{name}", json=keys)
            self._ask("PATCH", f"/sources/{name}", json={"state": "active"})
        self._change(name, f"/sources/{name}/deploy")

    def _adopt(self, name):
        left = {"sql": f"SELECT groupArray(_json.id.:Int64) AS ids FROM main WHERE _json.stream = '{name}'"}
        clock_steps = self._rig.clock_steps
        before = set(self._ask("POST", "/query", json=left)["rows"][0]["ids"])
        self._change(name, f"/sources/{name}/adopt", "job_running")
        newest = next(job for job in self._ask("GET", "/jobs")["items"] if job["kind"] == "adoption")
        self._ledger.count("rows adopted", self._finished(newest["id"])["detail"]["moved"])
        if self._rig.ahead_secs < 0 or self._rig.clock_steps != clock_steps or clock_steps % 2:
            return  # Rows that were loaded later than the clock now says are left for the next adoption.
        # A second copy, of a request that was sent twice, may have landed since.
        stayed = before & set(self._ask("POST", "/query", json=left)["rows"][0]["ids"])
        if stayed := [each for each in stayed if self._ledger.most_copies[each] == 1]:
            self._ledger.violated(f"the adoption {newest['id']} left {len(stayed)} rows of `{name}` in `main`")


class Promoter(_Administrator):
    def run(self, stopping):
        promoted = set()
        while True:
            table, field = chosen = self._rng.choice([STILL, "main", PLAIN, PARSED]), self._rng.choice(list(FIELDS))
            if chosen in promoted:
                self._change(table, f"/schemas/{table}/demote-field", "not_promoted", json={"json_path": field})
            else:
                asked = {"json_path": field, "data_type": "integer"}
                if job := self._change(table, f"/schemas/{table}/promote-field", "already", json=asked).get("job"):
                    self._finished(job)
            promoted ^= {chosen}
            if stopping.wait(1.5):
                return
