"""Made-up traffic of each kind that the shipped parsers read, and an application's JSON.

Outside addresses come from the ranges that are set aside for documentation.
"""

import math
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

_USERS = ("deploy", "backup", "ops", "ci")
_GUESSED_USERS = ("root", "admin", "oracle", "test")
_PAGES = ("/", "/login", "/cart", "/search?q=boots", "/static/app.js", "/api/orders", "/wp-login.php")
_AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "curl/8.11.0",
)


class _Chance(random.Random):
    def outside(self) -> str:
        """A few addresses make most of the noise."""
        return f"{self.choice(('192.0.2', '198.51.100', '203.0.113'))}.{min(254, int(self.paretovariate(0.6)))}"

    def inside(self) -> str:
        return f"10.0.{self.randrange(4)}.{self.randrange(2, 255)}"

    def port(self) -> int:
        return self.randrange(1024, 65536)


def _cisco_asa(chance: _Chance, at: datetime) -> str:
    there, here = (
        f"outside:{chance.outside()}/{chance.port()}",
        f"inside:{chance.inside()}/{chance.choice((22, 443, 3389))}",
    )
    rule, number, size = chance.choice(("outside_in", "block_scanners")), chance.randrange(10**8), chance.port()
    message = chance.choice(
        (
            f'%ASA-4-106023: Deny tcp src {there} dst {here} by access-group "{rule}" [0x0, 0x0]',
            f"%ASA-6-302013: Built inbound TCP connection {number} for {there} to {here}",
            f"%ASA-6-302014: Teardown TCP connection {number} for {there} to {here} duration 0:00:07 bytes {size}",
        )
    )
    return f"{at:%b %d %Y %T}: {message}"


def _cisco_ios(chance: _Chance, at: datetime) -> str:
    flow = f"{chance.outside()}({chance.port()}) -> {chance.inside()}(23)"
    state = chance.choice(("up", "down"))
    message = chance.choice(
        (
            f"%SEC-6-IPACCESSLOGP: list 101 denied tcp {flow}, {chance.randrange(2, 9)} packets",
            f"%LINK-3-UPDOWN: Interface GigabitEthernet0/{chance.randrange(24)}, changed state to {state}",
            f"%SEC_LOGIN-5-LOGIN_SUCCESS: Login Success [user: ops] [Source: {chance.inside()}] [localport: 22]",
        )
    )
    return f"{chance.randrange(10**6):06}: {at:%b %d %Y %T}.000 UTC: {message}"


def _access(chance: _Chance, at: datetime) -> str:
    request, status = (
        f"{chance.choice(('GET', 'GET', 'POST'))} {chance.choice(_PAGES)} HTTP/1.1",
        chance.choice((200, 200, 200, 304, 404, 500)),
    )
    size, agent = chance.randrange(50_000), chance.choice(_AGENTS)
    return f'{chance.outside()} - - [{at:%d/%b/%Y:%T %z}] "{request}" {status} {size} "-" "{agent}"'


def _sshd(chance: _Chance, at: datetime) -> str:
    guess = chance.choice(_GUESSED_USERS)
    message = chance.choice(
        (
            f"Accepted publickey for {chance.choice(_USERS)} from {chance.inside()} port {chance.port()} ssh2",
            f"Failed password for invalid user {guess} from {chance.outside()} port {chance.port()} ssh2",
        )
    )
    return f"{at.isoformat()} bastion sshd[{chance.port()}]: {message}"


def _order(chance: _Chance) -> dict[str, Any]:
    # `status` is sometimes text, as real applications' fields are.
    status = chance.choice((200, 200, 200, 201, 409, 503, "timeout"))
    order = {"id": chance.randrange(10**6), "total": round(chance.uniform(5, 400), 2)}
    return {
        "level": "info" if status in (200, 201) else "error",
        "status": status,
        "ms": int(chance.expovariate(0.01)),
        "order": order,
    }


LINES: dict[str, Callable[[_Chance, datetime], str]] = {
    "cisco_asa": _cisco_asa,
    "cisco_ios": _cisco_ios,
    "nginx_access": _access,
    "apache_access": _access,
    "sshd": _sshd,
}


def _busyness(age_secs: int) -> float:
    """A slow swell, and one burst to zoom in on."""
    return 3 + math.sin(age_secs / 300) + 5 * math.exp(-(((age_secs - 1100) / 90) ** 2))


def traffic(count: int, seed: int | None = None) -> Iterator[dict[str, Any]]:
    """Records spread over the last hour. `demo` names each one's kind, and a line's parser."""
    chance, now = _Chance(seed), datetime.now(UTC).replace(microsecond=0)
    ages = range(1, 3601)
    for age in sorted(chance.choices(ages, [_busyness(age) for age in ages], k=count), reverse=True):
        at, kind = now - timedelta(seconds=age), chance.choice((*LINES, "cisco_asa", "shop"))
        body = _order(chance) if kind == "shop" else {"message": LINES[kind](chance, at)}
        yield {"@timestamp": at.isoformat(), "demo": kind, **body}
