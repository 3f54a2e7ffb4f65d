"""What must hold once the faults have passed. Each check returns its violations, in words."""

import json
from collections import Counter

from tests.faults.records import FIELDS, PARSED, record
from tests.support.server import eventually, ok

_ID_IN_A_LETTER = """toInt64OrZero(extract(_raw, '"id": ?([0-9]+)'))"""


def everything(server, ledger):
    def ask(method, path, **options):
        return ok(server.api.request(method, path, **options))

    eventually(lambda: all(job["state"] != "running" for job in _all(server, "/jobs")), 180)
    server.drained()
    assert server.metric("dfe_records_received_total")
    sources = [each for each in _all(server, "/sources") if each["deployed_version"]]
    names = [each["source"] for each in sources]
    return [
        *records(server, ledger, names),
        *(line for name in names for line in (*wrong_values(server, name), *disagreements(ask, name))),
        *(line for each in sources for line in misrouted(server, ledger, each)),
        *(f"the job {job} is not done" for job in _all(server, "/jobs") if job["state"] != "done"),
    ]


def records(server, ledger, tables):
    stored = Counter(
        each for name in tables for each in server.value(f"SELECT groupArray(_json.id.:Int64) FROM {name}")
    )
    buried = Counter(server.value(f"SELECT groupArray({_ID_IN_A_LETTER}) FROM dead_letters"))
    found = stored + buried
    ledger.counts["records stored"], ledger.counts["records dead-lettered"] = stored.total(), buried.total()
    wrong = {
        "acknowledged and lost": ledger.acknowledged - found.keys(),
        "stored more often than sent": {each for each, copies in found.items() if copies > ledger.most_copies[each]},
        "bad, and yet stored": ledger.bad & stored.keys(),
        "good, and yet dead-lettered": buried.keys() - ledger.bad,
    }
    return [f"{len(ids)} {what}: {sorted(ids)[:10]}" for what, ids in wrong.items() if ids]


def wrong_values(server, table):
    columns = server.column(f"DESCRIBE {table}")
    right = [f"{field} = _json.id.:Int64 % {by}" for field, by in FIELDS.items() if field in columns]
    right += ["_json.doubled.:Int64 = 2 * _json.id.:Int64"] * (table == PARSED)
    wrong = {test: server.value(f"SELECT count() FROM {table} WHERE NOT ifNull({test}, false)") for test in right}
    return [f"{rows} rows of `{table}` fail `{test}`" for test, rows in wrong.items() if rows]


def disagreements(ask, source):
    """Between the version that is deployed and the table, by the server's own plan and by the table's columns."""
    if not (version := ask("GET", f"/sources/{source}")["deployed_version"]):
        return []
    due = ask("POST", f"/sources/{source}/plan", params={"version": version})["ddl"]
    defined = {
        each["name"] for each in ask("GET", f"/sources/{source}/columns", params={"version": version})["columns"]
    }
    live = {each["name"] for each in ask("POST", "/query", json={"sql": f"DESCRIBE {source}"})["rows"]}
    due += sorted(name for name in defined ^ live if not name.startswith("_"))
    return [f"the table and the definition of `{source}` differ by {due}"] if due else []


def misrouted(server, ledger, source):
    """The services run what is defined: a new record lands in its source's table, transformed or not."""
    name, number = source["source"], ledger.new_id()
    ledger.may_be_stored([number])
    ok(server.post(json.dumps(record(name, number))), 202)
    found = server.column(f"SELECT _json.doubled FROM {name} WHERE _json.id = {number}")
    right = [2 * number if source["transform"] else None]
    return [f"a new record of `{name}` gave {found}, not {right}"] if found != right else []


def _all(server, path):
    items, page = [], 1
    while more := ok(server.api.get(path, params={"page": page, "per_page": 100}))["items"]:
        items, page = items + more, page + 1
    return items
