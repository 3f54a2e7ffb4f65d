"""Ten everyday queries over five million rows, promoted in DFE and mapped in OpenSearch. Both must answer alike."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from bench import records
from bench.harness import bulks, private_server, until_quiet
from bench.peer.figures import Figure
from bench.peer.sides import Index, Table
from tests.support.opensearch import OpenSearch
from tests.support.server import Server

ROWS = 5_000_000
PROMOTED = {
    "client.ip": "exact_match", "http.path": "exact_match", "message": "word_search",
    "host": "dimension", "level": "dimension", "http.status": "range", "ms": "range",
}  # fmt: skip
_ROWS_AT_ONCE = 500_000
_WARM_UPS, _TIMINGS = 10, 21


class Query(NamedTuple):
    """Each side's answer is a list of numbers: times, or counts."""

    ours: Callable[[Server], list[int]]
    theirs: Callable[[Index], list[int]]


def newest(search: str, *filters: dict[str, Any]) -> Query:
    body = {"query": _all_of(filters), "size": 100, "sort": {"@timestamp": "desc"}, "track_total_hits": False}
    return Query(
        lambda server: [_epoch_ms(row["_timestamp"]) for row in server.search(search)],
        lambda index: [hit["sort"][0] for hit in index.search(body)["hits"]["hits"]],
    )


def _epoch_ms(written: str) -> int:
    return round(datetime.fromisoformat(written).timestamp() * 1000)


def counted(where: str, *filters: dict[str, Any]) -> Query:
    body = {"query": _all_of(filters), "size": 0, "track_total_hits": True}
    return Query(
        lambda server: server.column(f"SELECT count() FROM main WHERE {where}"),
        lambda index: [index.search(body)["hits"]["total"]["value"]],
    )


def grouped(sql: str, buckets: dict[str, Any], *filters: dict[str, Any]) -> Query:
    body = {"query": _all_of(filters), "size": 0, "track_total_hits": False, "aggs": {"groups": buckets}}
    return Query(
        lambda server: server.column(sql),
        lambda index: [each["doc_count"] for each in index.search(body)["aggregations"]["groups"]["buckets"]],
    )


def _all_of(filters: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    return {"bool": {"filter": filters}} if filters else {"match_all": {}}


def about(record: dict[str, Any]) -> dict[str, Query]:
    """The ten, with values taken from one stored record, so that they differ each time."""
    address, path, host = record["client"]["ip"], record["http"]["path"], record["host"]
    word, other = record["message"].split()[:2]
    minutes = {"date_histogram": {"field": "@timestamp", "fixed_interval": "1m", "min_doc_count": 1}}
    by_minute = "SELECT count(), toStartOfMinute(_timestamp) AS minute{} FROM main {} GROUP BY minute ORDER BY minute"
    top = "SELECT count() AS n, _json.{} FROM main {} GROUP BY 2 ORDER BY n DESC LIMIT 10"
    failed, errors = {"range": {"http.status": {"gte": 500}}}, {"term": {"level": "error"}}
    return {
        "needle: an address": newest(f"client.ip:{address}", {"term": {"client.ip": address}}),
        "needle: a path": newest(f'http.path:"{path}"', {"term": {"http.path": path}}),
        "word: how many": counted(f"hasWords(_json.message, '{word}')", {"match": {"message": word}}),
        "word: a phrase's newest": newest(
            f'message:"{word} {other}"', {"match_phrase": {"message": f"{word} {other}"}}
        ),
        "top 10: hosts": grouped(top.format("host", ""), {"terms": {"field": "host"}}),
        "top 10: paths that fail": grouped(
            top.format("http.path", "WHERE _json.http.status >= 500"), {"terms": {"field": "http.path"}}, failed
        ),
        "histogram: all": grouped(by_minute.format("", ""), minutes),
        "histogram: errors, mean time": grouped(
            by_minute.format(", avg(_json.ms)", "WHERE _json.level = 'error'"),
            minutes | {"aggs": {"ms": {"avg": {"field": "ms"}}}},
            errors,
        ),
        "newest 100": newest(""),
        "newest 100: a host's errors": newest(f"host:{host} level:error", {"term": {"host": host}}, errors),
    }


def figures(peer: OpenSearch) -> Iterator[Figure]:
    with private_server() as server:
        index = Index(peer, "queries", is_mapped=True)
        samples = _fill(Table(server), index)
        for path, use_case in PROMOTED.items():
            server.promote("main", path, use_case=use_case)
        until_quiet(server.processes())
        yield from timed(server, index, samples)


def timed(server: Server, index: Index, samples: list[dict[str, Any]]) -> Iterator[Figure]:
    rounds, found = [about(sample) for sample in samples], []
    for name in rounds[0]:
        times: list[tuple[float, float]] = []
        for query in (each[name] for each in rounds):
            (ours, our_ms), (theirs, their_ms) = _answered(query.ours, server), _answered(query.theirs, index)
            assert ours == theirs != [], (name, ours, theirs)
            times.append((our_ms, their_ms))
        medians = map(statistics.median, zip(*times[_WARM_UPS:], strict=True))
        found.append(Figure.of_costs(f"query, {name}", *medians, "ms"))
    yield from (*found, Figure.mean_of("query", found, 1))


def _fill(table: Table, index: Index) -> list[dict[str, Any]]:
    """Returns some of the records."""
    start, samples = time.time() - ROWS / 1000, []
    for seed, at in enumerate(range(0, ROWS, _ROWS_AT_ONCE)):
        lines = records.lines("250 B", _ROWS_AT_ONCE, seed, start + at / 1000)
        samples += random.Random(seed).sample(lines, _WARM_UPS + _TIMINGS)
        bodies = bulks(lines)
        for side in (table, index):
            side.take(bodies)
    return [msgspec.json.decode(each) for each in random.Random(0).sample(samples, _WARM_UPS + _TIMINGS)]


def _answered(ask: Callable[[Any], list[int]], side: Server | Index) -> tuple[list[int], float]:
    started = time.perf_counter()
    return ask(side), (time.perf_counter() - started) * 1000
