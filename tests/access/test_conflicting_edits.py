"""Two people who edit the same account, key, group or role."""

import pytest

from tests.support.server import ok, refused


@pytest.mark.parametrize(
    ("route", "keys", "edit"),
    [
        ("/accounts", {"password": "a password for tests"}, {"enabled": False}),
        ("/api-keys", {}, {"enabled": False}),
        ("/groups", {}, {"description": "first"}),
        ("/roles", {"permissions": ["org:read"]}, {"description": "first"}),
    ],
)
def test_the_second_edit_of_one_reading_is_refused(server, route, keys, edit):
    ok(server.api.post(route, json={"name": "contested"} | keys), 201)
    path = f"{route}/contested"
    as_read = {"If-Match": server.api.get(path).headers["ETag"]}
    assert ok(server.api.put(path, json=edit, headers=as_read)).items() >= edit.items()
    refused(server.api.put(path, json={}, headers=as_read), 412, "etag_mismatch")
    ok(server.api.delete(path), 204)
