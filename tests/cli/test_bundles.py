"""Orgs and lookups in a bundle, which its sources and hunts name."""

import json
import sqlite3

import pytest

from tests.support.server import Server, eventually, ok, refused

ROWS = "\ufeffhost;owner\r\nweb-1;Léa\r\n"
OWNER = {"field": "host", "with": "owners", "target": "asset"}
ENRICHING = {"processors": [{"enrich": {"policy_name": "owners", "field": "host", "target_field": "also"}}]}


def applied(server, files, **options):
    return server.api.post("/apply", json={"files": files}, params=options)


@pytest.mark.system
def test_an_export_that_names_an_org_and_a_lookup_applies_to_an_empty_server(tmp_path):
    with Server(tmp_path / "first") as first:
        ok(first.api.post("/orgs", json={"name": "north", "org_ids": ["n1", "n2"]}))
        ok(first.api.put("/lookups/owners", content=ROWS, params={"match": "any_case"}))
        ok(first.api.put("/lookups/large", content="a,b\n" + f"x,{'y' * (1 << 20)}\n" * 5))
        ok(first.api.put("/_ingest/pipeline/owning", json=ENRICHING))
        first.source("hosts", enrich=[OWNER], transform={"engine": "elastic", "variant": "owning"})
        ok(first.api.post("/hunts", json={"name": "watch", "customers": ["north"]}))
        assert "`large` are left out" in first.cli("export", kept := tmp_path / "kept").stderr
        assert first.cli("apply", kept).stdout == "Nothing to change.\n"
    with Server(tmp_path / "second") as second:
        assert "create lookups/owners.csv" in second.cli("apply", kept, "--dry-run").stdout
        assert [ok(second.api.get(path))["total"] for path in ("/lookups", "/orgs")] == [0, 1]
        assert "`large` has no rows until" in second.cli("apply", kept).stderr
        assert "`large` is empty" in str(ok(second.api.get("/status"))["warnings"])
        assert ok(second.api.get("/lookups/large/find", params={"value": "x"})) == {"rows": []}
        assert ok(second.api.get("/orgs/north"))["org_ids"] == ["n1", "n2"]
        second.send({"stream": "hosts", "host": "WEB-1"})
        assert second.sql("SELECT _json.asset.owner a, _json.also.owner b FROM hosts") == [{"a": "Léa", "b": "Léa"}]


def test_an_export_warns_that_applying_it_would_undo_a_rollback(server, tmp_path):
    name = server.source()
    newest = ok(server.api.put(f"/sources/{name}", json={"schema": {"ttl_days": 3}}))["current"]
    server.deploy(name)
    assert f"`{name}`" not in server.cli("export", tmp_path / "before").stderr
    server.deploy(name, version="1.0.0")
    assert f"`{name}` runs version 1.0.0, but {newest} is written" in server.cli("export", tmp_path / "after").stderr


@pytest.mark.system
def test_a_lookup_that_follows_a_source_is_empty_until_its_first_snapshot(server, tmp_path):
    with sqlite3.connect(tmp_path / "staff.db") as database:
        database.executescript("CREATE TABLE staff (id, team); INSERT INTO staff VALUES ('kim', 'ops')")
    database.close()
    fetcher = {"source_type": "db", "config": {"url": f"sqlite:///{tmp_path}/staff.db", "table": "staff"}}
    source = {"source": "bundled-staff", "fetcher": fetcher, "schema": {"shape": "timestamped"}}
    lookup = {"format": "jsonl", "key": "id", "source": "bundled-staff"}
    for _ in range(2):  # The second time, the snapshot is one that an earlier lookup of its name had.
        answer = ok(applied(server, {"staff.yaml": json.dumps(source), "lookups/staff-teams.yaml": json.dumps(lookup)}))
        assert "has no rows until `bundled-staff` has a snapshot" in answer["warnings"][0]
        assert eventually(lambda: ok(server.api.get("/lookups/staff-teams"))["rows"]) == 1
        ok(server.api.delete("/lookups/staff-teams"))
    ok(server.api.delete("/sources/bundled-staff"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"lookups/kept.yaml": "format: csv", "lookups/kept.csv": "host,owner\n"}, "kept.csv: its rows: it holds no"),
        ({"lookups/kept.yaml": "{format: csv, key: hots}"}, "hots"),
        ({"lookups/kept.yaml": "format: jsonl"}, "another format needs a file of rows"),
        ({"lookups/kept.csv": "a,b\n1,2"}, "needs a kept.yaml beside it"),
        ({"lookups/geoip.yaml": "format: csv"}, "is none of geoip"),
        ({"lookups/kept.yaml": "format: csv", "lookups/kept.csv": "a,b\n1,2", "x.yaml": "source: X"}, "x.yaml"),
    ],
)
def test_a_refused_bundle_leaves_a_lookup_as_it_was(server, files, cause):
    before = ok(server.api.put("/lookups/kept", content=ROWS))
    assert cause in refused(applied(server, files), 422)["message"]
    assert ok(server.api.get("/lookups/kept")) == before
    ok(server.api.delete("/lookups/kept"))
