"""`dfe hunt`."""

from pathlib import Path
from typing import Annotated

import typer

from dfe.cli import managed
from dfe.cli.client import Api, segment
from dfe.cli.definitions import document, naming
from dfe.cli.managed import Enabled, Name, several
from dfe.cli.options import Format, FormatOption, NoWait
from dfe.cli.output import say, show_rows, warn
from dfe.cli.text import counted
from dfe.errors import DfeError

app = managed.commands("/hunts", "hunt")


@app.command("list")
def list_hunts(context: typer.Context, output: FormatOption = Format.TABLE) -> None:
    """List hunts, with those that sources bring about."""
    hunts = Api(context).items("/hunts")
    flat = (each | each["status"] | {"failing": len(each["status"]["failing"])} for each in hunts)
    columns = ["name", "enabled", "interval_secs", "rule_count", "failing", "last_fire", "result_count"]
    show_rows(hunts if output is Format.JSON else flat, columns, output)


@app.command()
def put(
    context: typer.Context,
    name: Name,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="The hunt in YAML; - is standard input.")] = None,
    rule: Annotated[list[str] | None, several("--rule", "A rule to run.")] = None,
    every: Annotated[str | None, typer.Option(help="How often, such as `10m`.")] = None,
    org: Annotated[list[str] | None, several("--org", "An org whose rows are read.")] = None,
    alert: Annotated[list[str] | None, several("--alert", "A destination to tell.")] = None,
    quiet: Annotated[str | None, typer.Option(help="The least time between alerts, such as `1h`.")] = None,
    enabled: Enabled = None,
) -> None:
    """Make a hunt, or change the keys that are given."""
    api, path = Api(context), f"/hunts/{segment(name)}"
    with naming(file):
        keys = document(file) | managed.given(rules=rule, customers=org, enabled=enabled)
        keys |= {"schedule": {"interval": every}} if every else {}
        if alerts := managed.given(destinations=alert, quiet_period=quiet):
            keys["alerts"] = (
                keys.get("alerts") or (api.get(path)["alerts"] if managed.exists(api, path) else {})
            ) | alerts
        standing = managed.put(api, "/hunts", name, keys)["status"]
    pace = f"every {standing['interval_secs']:,} s" if standing["next_fire"] else "only when asked"
    say(f"`{name}` runs {counted(standing['rule_count'], 'rule')} {pace}.")


@app.command()
def run(context: typer.Context, name: Name, no_wait: NoWait = False) -> None:
    """Fire a hunt now."""
    standing = Api(context).post(f"/hunts/{segment(name)}/run", wait=not no_wait)["status"]
    if no_wait:
        return say("A fire is queued.")
    if standing["error"]:
        raise DfeError(standing["error"])
    warn(f"`{rule}` waits: {why}" for rule, why in standing["failing"].items())
    say(f"{counted(standing['result_count'], 'new detection')}.")
