"""What the benchmarks share: a private server, a sender, and the CPU time of whole process trees."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tests.support.server import Server, ok

_RECORDS_A_REQUEST = 1000
_QUIET_CPU_SECS = 0.05


@dataclass(frozen=True)
class Run:
    per_cpu_sec: float
    resident_bytes: int


@contextmanager
def private_server(*flags: str, **settings: Any) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "data", *flags, **settings) as server:
        yield server


def bulks(records: Sequence[bytes]) -> list[bytes]:
    """The bodies of the `_bulk` requests that carry them."""
    return [b"".join(b'{"create":{}}\n%b\n' % each for each in some) for some in _requests_of(records)]


def _requests_of(records: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    return (records[at : at + _RECORDS_A_REQUEST] for at in range(0, len(records), _RECORDS_A_REQUEST))


def cpu_secs(processes: Sequence[psutil.Process]) -> float:
    """An idle sandbox ends, and its time then stands with its parent's children."""
    spent = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            spent += sum(process.cpu_times()[:4])
    return spent


def until_quiet(processes: Sequence[psutil.Process]) -> None:
    """Merges are part of the cost of an insert, so a run lasts until they end."""
    before = -1.0
    while (now := cpu_secs(processes)) - before > _QUIET_CPU_SECS:
        before = now
        time.sleep(1)


def settle(server: Server) -> None:
    """Until all is stored and merged. Asking how much waits has a cost too, so that is left until it seems done."""
    until_quiet(server.processes())
    while ok(server.api.get("/status"))["waiting"]:
        until_quiet(server.processes())


def land(server: Server, records: Sequence[bytes], merging: Sequence[psutil.Process] = ()) -> Run:
    """Send records as fast as they are taken, and wait until they are stored and merged, there or by `merging`."""
    before = cpu_secs(server.processes())
    for some in _requests_of(records):
        ok(server.post(b"\n".join(some), wait=False), 202)
    if merging:
        server.drained()
        until_quiet(merging)
    else:
        settle(server)
    processes = server.processes()
    return Run(len(records) / (cpu_secs(processes) - before), sum(map(peak_bytes, processes)))


def peak_bytes(process: psutil.Process) -> int:
    """The kernel's own high-water mark, which no sampling can miss."""
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) << 10


def report(what: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"{what:<58}{figure:>16}  {target and f'(target {target})'}{' MISSED' * (not met)}", flush=True)
