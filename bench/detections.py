"""SigmaHQ's 150 rules over a million rows: in one hunt, and in a hunt each. Both write the same detections."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path

from bench.harness import cpu_secs, land, peak_bytes, private_server, report, until_quiet
from tests.support.server import Server, ok

ROWS = 1_000_000
CORPUS = Path(os.environ.get("CORPUS", "../shared/corpus"))
HUNT = {"enabled": False, "schedule": {"interval": "1d"}}

_PROGRAMS = ["svchost", "chrome", "explorer", "outlook", "teams", "conhost", "msedge", "backup", "updater", "java"]
_SYSMON = "Microsoft-Windows-Sysmon/Operational"


def events(count: int) -> Iterator[bytes]:
    """Everyday Windows, web and cloud events in ECS. One in 10,000 is something that a rule looks for."""
    chance = random.Random(7)

    def program() -> str:
        return f"C:\\Program Files\\Vendor{chance.randrange(40)}\\{chance.choice(_PROGRAMS)}.exe"

    def address() -> dict[str, object]:
        return {"ip": f"10.{chance.randrange(9)}.{chance.randrange(256)}.{chance.randrange(256)}", "port": 443}

    def windows(code: int, channel: str = _SYSMON, **more: object) -> dict[str, object]:
        about = {"event_id": str(code), "channel": channel, "computer_name": f"pc-{chance.randrange(900)}"}
        own = {"process": {"executable": program(), "pid": chance.randrange(9000)}}
        return own | {"winlog": about | {"event_data": more.pop("data", {})}, "user": {"name": "kim"}} | more

    def started() -> dict[str, object]:
        line = f'"{(own := program())}" --profile p{chance.randrange(99)} --session {chance.getrandbits(64):x}'
        return windows(1, process={"executable": own, "command_line": line, "parent": {"executable": program()}})

    kinds = [
        started,
        started,
        lambda: windows(3, source=address(), destination=address(), data={"Initiated": "true"}),
        lambda: windows(22, dns={"question": {"name": f"host{chance.randrange(9999)}.example.com"}}),
        lambda: windows(11, file={"path": f"C:\\Users\\kim\\Documents\\report{chance.randrange(9999)}.docx"}),
        lambda: windows(4624, "Security", source=address(), data={"LogonType": "3", "TargetUserName": "kim"}),
        lambda: {
            "url": {"original": f"/shop/item/{chance.randrange(99999)}?ref=mail", "domain": "example.com"},
            "http": {"request": {"method": "GET"}, "response": {"status_code": 200}},
            "user_agent": {"original": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Firefox/140.0"},
            "source": address(),
        },
        lambda: {"eventSource": "s3.amazonaws.com", "eventName": "GetObject", "userIdentity": {"type": "AssumedRole"}},
    ]
    suspect = {"eventSource": "cloudtrail.amazonaws.com", "eventName": "StopLogging"}
    for at in range(count):
        yield json.dumps(suspect if at % 10_000 == 0 else chance.choice(kinds)()).encode()


def _cost(server: Server, hunts: dict[str, list[str]]) -> tuple[float, int]:
    for name, rules in hunts.items():
        ok(server.api.post("/hunts", json={"name": name, "rules": rules, **HUNT}), 201)
    until_quiet(server.processes())
    before, found = cpu_secs(server.processes()), 0
    for name in hunts:
        status = ok(server.api.post(f"/hunts/{name}/run", params={"wait": True}, timeout=None))["status"]
        assert (status["error"], status["failing"]) == (None, {}), status
        found += status["result_count"]
    return cpu_secs(server.processes()) - before, found


def main() -> None:
    with private_server() as server:
        server.redeploy("main", views=[{"standard": "sigma", "taxonomy": "*"}])
        ok(server.api.post("/hunts", json={"name": "sigma-main", **HUNT}), 201)
        server.cli("sigma", "import", CORPUS / "sigma" / "rules")
        rules = [each["id"] for each in ok(server.api.get("/rules", params={"per_page": 1000}))["items"]]
        land(server, list(events(ROWS)))
        server.stop()  # So that the peak of memory is the hunt's, and not the landing's.
        server.start()
        together, found = _cost(server, {"together": rules})
        peak = sum(map(peak_bytes, server.processes()))
        report(f"{len(rules)} rules in one hunt: {found:,} detections, CPU time", f"{together:.1f} s")
        report("the server's peak memory", f"{peak / 1e6:,.0f} MB", "under 1,000 MB", peak < 1e9)
        apart, found_apart = _cost(server, {f"alone{at}": [rule] for at, rule in enumerate(rules)})
        assert found == found_apart
        report("each rule in a hunt of its own: CPU time", f"{apart:.1f} s")
        report("one hunt is cheaper by", f"{apart / together:.1f}x", "5x or more", apart / together >= 5)


if __name__ == "__main__":
    main()
