"""Explore in Chromium, on five million rows: its first load, its first rows, and scrolling."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bench import records
from bench.harness import land, private_server, report
from tests.support.server import Server

ROOT = Path(__file__).parents[1]
ROWS_AT_ONCE = 1_000_000
FRAME_MS = 1000 / 60
TRIES = 7


def _measured(server: Server) -> dict[str, Any]:
    addresses = server.column(f"SELECT _json.client.ip FROM main LIMIT {TRIES}")
    searches = {
        "a common value": [f"host:web-{number}" for number in range(TRIES)],
        "a rare value": [f"client.ip:{address}" for address in addresses],
    }
    with tempfile.NamedTemporaryFile() as figures:
        given = {"DFE_URL": server.addresses["api"], "DFE_ADMIN_TOKEN": server.token, "FIGURES": figures.name}
        variables = os.environ | given | {"SEARCHES": json.dumps(searches)}
        subprocess.run(["npm", "test", "-s", "--", "-c", "bench"], cwd=ROOT / "console", env=variables, check=True)
        return json.load(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=5, help="of rows")
    subprocess.run(["make", "--silent", "console"], cwd=ROOT, check=True)
    with private_server() as server:
        for seed in range(parser.parse_args().millions):
            land(server, records.lines("250 B", ROWS_AT_ONCE, seed))
        found = _measured(server)
    size = found["load"]["bytes"] / 1000
    report("console: first load of Explore, compressed KB", f"{size:.0f}", "under 500", size < 500)
    report("console: from an empty cache to the first rows, ms", f"{found['load']['millis']:.0f}")
    for kind, tries in found["searches"].items():
        bare, shown = (statistics.median(each[key] for each in tries) for key in ("bare", "shown"))
        most = bare * 1.5 + 200
        report(f"console: {kind}, the bare query, ms", f"{bare:.0f}")
        report(f"console: {kind}, first rows, ms", f"{shown:.0f}", f"at most {most:.0f}", shown <= most)
    frames = found["frames"]
    slow = statistics.quantiles(frames, n=20)[-1]
    report("console: scrolling 10,000 rows, frames a second", f"{1000 / statistics.mean(frames):.0f}")
    report("console: 95% of those frames within, ms", f"{slow:.0f}", "two frames, 33", slow < FRAME_MS * 2.1)
    report("console: the longest frame, ms", f"{max(frames):.0f}")


if __name__ == "__main__":
    main()
