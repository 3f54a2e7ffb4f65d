"""Each role on Kafka, as a server of its own, beside the embedded server, in records per CPU-second.

The whole counts every DFE process and ClickHouse, with its merges, as the embedded figure does. The broker is apart.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import psutil

from bench import records
from bench.harness import cpu_secs, land, peak_bytes, private_server, report
from tests.support.cluster import Cluster, Front
from tests.support.kafka import Kafka
from tests.support.server import eventually, ok

COUNTS = {"250 B": 400_000, "2 KB": 60_000}
USUAL = {"kafka_partitions": 6, "kafka_session_secs": 10, "kafka_timeout_secs": 20}
PARSED = {"transform": {"engine": "vrl", "config": ".seen = true"}, "archive": True}


def _parts(cluster: Cluster, store: Front, kafka: Kafka) -> dict[str, list[psutil.Process]]:
    roles = {each.flags[1]: each.processes() for each in cluster.others}
    api = [each for each in cluster.processes() if not any(each in some for some in roles.values())]
    return roles | {
        "api": api,
        "ClickHouse": [psutil.Process(store.process.pid)],
        "broker": [psutil.Process(kafka.process.pid)],
    }


def _spent(cluster: Cluster, store: Front, kafka: Kafka, lines: Sequence[bytes]) -> dict[str, float]:
    land(cluster, lines[:5000], merging=[psutil.Process(store.process.pid)])  # Clients connect, and sandboxes start.
    parts = _parts(cluster, store, kafka)
    before = {name: cpu_secs(some) for name, some in parts.items()}
    land(cluster, lines, merging=parts["ClickHouse"])
    eventually(lambda: not ok(cluster.api.get("/status"))["waiting_for_archive"], 120)
    return {name: cpu_secs(some) - before[name] for name, some in parts.items()}


def measure(shape: str, count: int) -> None:
    lines = records.lines(shape, count)
    with private_server() as server:
        embedded = land(server, lines).per_cpu_sec
    with (
        tempfile.TemporaryDirectory() as name,
        Kafka((folder := Path(name)) / "kafka") as kafka,
        Front(folder / "clickhouse") as store,
    ):
        settings = USUAL | store.settings | {"kafka_brokers": kafka.address, "archive_roll_secs": 5}
        with Cluster(folder, ["receiver", "loader", "transform", "archiver"], **settings) as cluster:
            spent = _spent(cluster, store, kafka, lines)
            assert cluster.value("SELECT count() FROM main") == count + 5000
            on_the_broker = sum(each.stat().st_size for each in kafka.folder.glob("logs/main_land-*/*.log"))
            stored = ok(cluster.api.get("/status"))["tables"][0]["bytes"]
            cluster.redeploy("main", **PARSED)
            more = _spent(cluster, store, kafka, lines[: count // 2])
            assert cluster.value("SELECT countIf(_json.seen) FROM main") == count // 2 + 5000
            peaks = {role: sum(map(peak_bytes, some)) for role, some in _parts(cluster, store, kafka).items()}
    whole = count / (sum(spent.values()) - spent["broker"])
    report(f"{shape}: embedded, records per CPU-second", f"{embedded:,.0f}")
    report(f"{shape}: on Kafka, the whole", f"{whole:,.0f}")
    report(f"{shape}: ratio", f"{whole / embedded:.2f}", "0.5 or more", whole / embedded >= 0.5)
    rates = {part: count / spent[part] for part in ("receiver", "loader", "ClickHouse", "broker")}
    for part, rate in (rates | {role: count // 2 / more[role] for role in ("transform", "archiver")}).items():
        report(f"{shape}: {part}, records per CPU-second", f"{rate:,.0f}")
    for role in ("api", "receiver", "transform", "loader", "archiver"):
        report(f"{shape}: {role}, peak resident, MB", f"{peaks[role] / 1e6:,.0f}", "under 500", peaks[role] < 5e8)
    report(f"{shape}: bytes a record, as sent", f"{sum(map(len, lines)) / count:,.0f}")
    report(f"{shape}: bytes a record, on the broker", f"{on_the_broker / (count + 5000):,.0f}")
    report(f"{shape}: bytes a record, stored", f"{stored / (count + 5000):,.0f}")


def main() -> None:
    for shape, count in COUNTS.items():
        measure(shape, count)


if __name__ == "__main__":
    main()
