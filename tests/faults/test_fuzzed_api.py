"""No request, however odd, is answered 500. FUZZ_EXAMPLES=200 makes a long run, and FUZZ_SEED another one."""

import os
import socket
from collections import Counter

import pytest
import schemathesis
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from tests.faults import furniture
from tests.support.server import Server, refused

pytestmark = [pytest.mark.system, pytest.mark.timeout(3600)]

_EXAMPLES, _SEED = int(os.environ.get("FUZZ_EXAMPLES", "6")), int(os.environ.get("FUZZ_SEED", "1"))
_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
_JSON = st.recursive(_SCALARS, lambda each: st.lists(each) | st.dictionaries(st.text(), each), max_leaves=4)


def _pinned(operation, body, folder, alerts_url):
    """Whatever names a host, or a place on this machine, is replaced by one of the test's own."""
    if isinstance(body, list):
        return [_pinned(operation, each, folder, alerts_url) for each in body]
    if not isinstance(body, dict):
        return body
    pins = {"url": alerts_url, "fetcher": {"source_type": "file", "config": {"paths": [f"{folder}/*.log"]}}}
    pins |= {"to": str(folder)} if operation == "take_backup" else {}
    pins |= {"type": "local_files", "url": None, "path": str(folder)} if operation == "put_sigma_provider" else {}
    return {
        key: pins[key] if key in pins else _pinned(operation, each, folder, alerts_url) for key, each in body.items()
    }


@st.composite
def _spoiled(draw, sound):
    """With one value, at any depth, replaced."""
    if not (isinstance(sound, dict | list) and sound):
        return draw(_JSON)
    key = draw(st.sampled_from(list(sound) if isinstance(sound, dict) else range(len(sound))))
    spoiled = sound.copy()
    spoiled[key] = draw(_spoiled(sound[key]) if draw(st.integers(0, 3)) else _JSON)
    return spoiled


@st.composite
def _cases(draw, operation):
    name, modes = operation.definition.raw["operationId"], schemathesis.GenerationMode
    case = draw(operation.as_strategy(generation_mode=modes.POSITIVE) | operation.as_strategy(modes.NEGATIVE))
    if draw(st.integers(0, 3)):
        places = furniture.PLACES | ({"rule_id": furniture.SIGMA_ID} if "sigma" in name else {})
        case.path_parameters = {key: places.get(key, value) for key, value in (case.path_parameters or {}).items()}
        case.headers = {}
    if name in furniture.SOUND_BODIES and draw(st.booleans()):
        sound, more = furniture.SOUND_BODIES[name], case.body if isinstance(case.body, dict) else {}
        case.body, case.media_type = draw(_spoiled(sound) | st.just(more | sound)), "application/json"
    return case


def test_no_request_is_answered_500(tmp_path):
    (folder := tmp_path / "own").mkdir()
    answers, failures = Counter(), {}
    roles = '["api", "archiver", "hunts", "loader", "receiver", "transform"]'
    # The port is bound but does not listen, so an alert is refused at once.
    with socket.socket() as deaf, Server(tmp_path / "data", roles=roles) as server:
        deaf.bind(("127.0.0.1", 0))
        alerts_url = f"json://127.0.0.1:{deaf.getsockname()[1]}"
        furniture.furnish(server, alerts_url)
        schema = schemathesis.openapi.from_dict(server.api.get(f"{server.addresses['api']}/openapi.json").json())
        schema.config.generation.update(with_security_parameters=False)
        operations = sorted((each.ok() for each in schema.get_all_operations()), key=_destructiveness)
        for operation in operations:

            @seed(_SEED)
            @settings(max_examples=_EXAMPLES, phases=[Phase.generate], derandomize=False)
            @given(case=_cases(operation))
            def fuzz(case):
                name = case.operation.definition.raw["operationId"]
                case.body = _pinned(name, case.body, folder, alerts_url)
                bearer = {"Authorization": f"Bearer {server.token}"}
                answer = case.call(server.addresses["api"], headers=bearer, timeout=120, allow_redirects=False)
                answers[answer.status_code] += 1
                if answer.status_code >= 500 and answer.json()["code"] != "destination_failed":
                    failures[name, answer.text[:200]] = f"{answer.request.url} {answer.request.body!r}"[:1000]

            fuzz()
    print(f"{len(operations)} operations, {answers.total()} requests: {sorted(answers.items())}")
    assert not failures, "\n".join(map(str, failures.items()))
    assert "Traceback" not in server.log.read_text()
    assert answers[200] > len(operations)


def _destructiveness(operation):
    return {"get": 0, "delete": 2}.get(operation.method, 1), operation.path


def test_hosts_and_places_are_pinned():
    body = {"url": "x", "to": "y", "sources": [{"fetcher": {"config": {"url": "z"}}}]}
    own = {"fetcher": {"source_type": "file", "config": {"paths": ["/own/*.log"]}}}
    assert _pinned("take_backup", body, "/own", "mock") == {"url": "mock", "to": "/own", "sources": [own]}


@pytest.mark.parametrize("path", ["", ".", "/", "sources/.."])
def test_a_bundles_file_with_no_name_is_refused(server, path):
    assert "needs a `source` key" in refused(server.api.post("/apply", json={"files": {path: "a: 1"}}), 422)["message"]
