"""A search gives the newest matches, however they arrived, and reads little more than them."""

import random
import time

import pytest

from tests.support.server import ok


@pytest.mark.parametrize("seed", range(3))
def test_the_newest_are_found_in_any_order_of_arrival(server, seed):
    rng, now = random.Random(seed), int(time.time())
    sent = [{"ts": now - rng.randrange(rng.choice([5, 900, 200_000])), "kind": rng.randrange(4)} for _ in range(120)]
    table = server.stream(*sent[:40])
    for at in (40, 80):
        server.send(*({"stream": table, **each} for each in sent[at : at + 40]))
    for query, kinds in (("", range(4)), ("kind:1", [1]), ("kind:9", [])):
        times = sorted((each["ts"] for each in sent if each["kind"] in kinds), reverse=True)
        for limit in {1, 7, max(0, len(times) - 1), len(times), 500}:
            answer = ok(server.api.post("/search", json={"source": table, "query": query, "limit": limit}))
            assert [row["_json"]["ts"] for row in answer["rows"]] == times[:limit]
            assert answer["stats"]["truncated"] == (limit < len(times))


@pytest.mark.system
def test_a_busy_five_minutes_is_not_read_whole(server):
    start = (int(time.time()) // 300 - 1) * 300_000
    table = server.stream(*({"ts": start + at} for at in range(150_000)))
    answer = ok(server.api.post("/search", json={"source": table, "limit": 10}))
    assert [row["_json"]["ts"] - start for row in answer["rows"]] == [*range(149_999, 149_989, -1)]
    assert answer["stats"]["rows_read"] < 75_000
