"""A fault at a chosen step of a change, which a random one seldom hits."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults import checks
from tests.faults.rig import Rig
from tests.support.server import Server, eventually, ok, refused

pytestmark = pytest.mark.system

_CLOSE = {"Connection": "close"}  # As the server does after a 500.


def _columns(server, name):
    return [column for column in server.column(f"DESCRIBE {name}") if column in ("kept", "new", "n")]


def _agrees(server, name):
    return not checks.disagreements(lambda *asked, **options: ok(server.api.request(*asked, **options)), name)


def test_a_change_whose_definition_was_never_saved_is_undone_at_the_start(tmp_path):
    with Server(tmp_path / "data") as server:
        name = server.stream({"kept": 1, "new": 2})
        server.promote(name, "kept")
        saved = {file: file.read_bytes() for file in (server.data / "config").rglob("*.yaml")}
        server.promote(name, "new")
        ok(server.api.post(f"/schemas/{name}/demote-field", json={"json_path": "kept"}))
        assert not any((server.data / "altering").iterdir())
        server.kill()
        for file, content in saved.items():
            file.write_bytes(content)
        (server.data / "altering" / name).touch()
        server.start()
        assert _columns(server, name) == ["kept"]
        assert server.column(f"SELECT kept FROM {name}") == [1]
        assert _agrees(server, name)


def test_a_change_that_cannot_be_saved_is_undone(tmp_path):
    with Server(tmp_path / "data") as server:
        name = server.stream({"n": 1})
        (server.data / "config" / "meta").touch()
        assert not server.api.post(f"/schemas/{name}/promote-field", json={"json_path": "n"}, headers=_CLOSE).is_success
        eventually(lambda: _columns(server, name) == [])


def test_a_change_that_was_saved_but_not_compiled_takes_effect(tmp_path):
    with Server(tmp_path / "data", roles='["api", "loader", "receiver"]') as server:
        ok(server.api.post("/sources", json={"source": "late", "match": {"field": "stream", "value": "late"}}))
        (in_the_way := server.data / "compiled" / "transform.json").unlink()
        in_the_way.mkdir()
        assert not server.api.post("/sources/late/deploy", headers=_CLOSE).is_success
        in_the_way.rmdir()
        eventually(lambda: server.send({"stream": "late"}) or server.records("late"))


def test_a_full_disk_is_named_and_leaves_nothing_half_done(tmp_path):
    with Rig(tmp_path) as rig:
        server = rig.server
        name = server.stream({"n": 1})
        with rig.disk_full(spare=0):
            for path, body in {
                "/sources": {"source": "more", "match": {"field": "a", "value": "b"}},
                f"/schemas/{name}/promote-field": {"json_path": "n"},
                f"/sources/{name}/adopt": None,
            }.items():
                refused(server.api.post(path, json=body), 503, "disk_full")
            assert server.column(f"SELECT _json.n FROM {name}") == [1]
        eventually(lambda: _agrees(server, name))
        server.promote(name, "n")
        assert not [*(server.data / "config").rglob(".*")]


def test_queries_are_answered_while_their_column_is_demoted(server):
    name, asked = server.stream({"n": 1}), []
    with ThreadPoolExecutor(1) as thread:

        def come_and_go():
            for _ in range(4):
                server.promote(name, "n")
                ok(server.api.post(f"/schemas/{name}/demote-field", json={"json_path": "n"}))

        changing = thread.submit(come_and_go)
        while not changing.done():
            asked.append(len(server.search("n:1", source=name)))
        changing.result()
    assert set(asked) == {1}
