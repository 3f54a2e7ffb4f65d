"""Samples what a server holds, and says whether that stays flat.

The first quarter of a run is warming up. A measure is flat if its median over the last quarter is no more than its
median over the second quarter, plus a tenth and its slack.
"""

from contextlib import suppress
from statistics import median

import psutil

SLACK = {"memory in MiB": 32, "open files": 16, "threads": 16, "active parts": 16}
_GROWTH = 1.1


def sample(server):
    memory = files = threads = 0
    for process in server.processes():
        with suppress(psutil.Error):
            memory, files = memory + process.memory_info().rss, files + process.num_fds()
            threads += process.num_threads()
    tables = [*server.column("SHOW TABLES")]
    parts = sum(server.value(f"SELECT uniqExact(_part) FROM `{name}`") for name in tables)
    return dict(zip(SLACK, (memory >> 20, files, threads, parts), strict=True))


def quarters(samples):
    ends = [len(samples) * at // 4 for at in range(5)]
    return {
        name: [median(each[name] for each in samples[ends[at] : ends[at + 1]]) for at in range(4)] for name in SLACK
    }


def growths(samples):
    return [
        f"{name} grew from {early:g} to {late:g}"
        for name, (_, early, _, late) in quarters(samples).items()
        if late > early * _GROWTH + SLACK[name]
    ]
