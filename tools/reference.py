"""Writes the reference pages from the declarations that they describe: `make docs`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import typer
from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from dfe.cli.main import app
from dfe.library.recipes import TOKEN_PLACEHOLDER, recipes
from dfe.model.external import External
from dfe.model.fetcher import Fetch
from dfe.model.listening import USUAL_PORTS
from dfe.model.source import Source, SourceSchema
from dfe.model.transform import Enrichment, Transform
from dfe.server.configuration import every_setting

DOCS = Path(__file__).parents[1] / "docs"

_SECTIONS = {
    "fetcher": Fetch,
    "external": External,
    "schema": SourceSchema,
    "transform": Transform,
    "enrich": Enrichment,
}
_PYTHON_TYPE = re.compile(r" <[^|]*>")
_COMMANDS = """\
# Commands

Every command but `serve` calls the API. It finds the server and its token in the data folder; `--data`, `--url`,
`--ingest-url`, `--token`, `--ingest-token`, `--cacert` and `--client-cert` say otherwise, as do the variables that
`dfe --help` names.

Results go to standard output and remarks to standard error. `--format json` is one row a line. `--format csv` puts `'`
before text that a spreadsheet would run as a formula.
"""
_SETTINGS = """\
# Settings

A flag of `dfe serve` wins over a variable, and a variable over the YAML file that `--config` names. The variable of
`bus.max_size` is `DFE_BUS_MAX_SIZE`. Sizes take units, as in `512MiB`; a list in a variable takes commas.
"""
_RECIPES = """\
# Recipes

`dfe connect SHIPPER` prints one of these with your server's address, its TLS, and a token only if one is needed.
[Shippers](shippers.md) says what lands, and which of them were run.
"""
_SOURCE_KEYS = """\
# Source keys

Every key of a [source](sources.md).
"""


def _cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def _default(field: FieldInfo) -> str:
    if isinstance(field.default, ByteSize):
        return f"`{field.default.human_readable().replace('.0', '')}`"
    if (
        field.default_factory
        or field.is_required()
        or field.default in (None, "", [], {})
        or isinstance(field.default, BaseModel)
    ):
        return ""
    return f"`{json.dumps(field.default).replace(chr(34), '')}`"


def _keys(fields: Iterator[tuple[tuple[str, ...], FieldInfo]]) -> str:
    rows = (f"| `{'.'.join(keys)}` | {_default(field)} | {_cell(field.description)} |\n" for keys, field in fields)
    return "\n| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def _source_fields(model: type[BaseModel] = Source) -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    for name, field in model.model_fields.items():
        yield (key := field.alias or name,), field
        if inner := _SECTIONS.get(key):
            yield from (((key, *keys), each) for keys, each in _source_fields(inner))


def _command(command: Any, words: str) -> Iterator[str]:
    if subcommands := getattr(command, "commands", None):
        for name, each in subcommands.items():
            yield from _command(each, f"{words} {name}")
        return
    context = typer.Context(command)
    usage = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
    yield f"\n## {words}\n\n`{f'{words} {usage}'.strip()}`: {_cell(command.help)}\n"
    described = [record for param in command.params if (record := param.get_help_record(context))]
    yield "\n" * any(told.removesuffix("[required]") for _, told in described)
    yield from (
        f"- `{_PYTHON_TYPE.sub('', flag)}`: {' '.join(told.split())}\n"
        for flag, told in described
        if told.removesuffix("[required]")
    )


def _recipes() -> Iterator[str]:
    for name, recipe in recipes().items():
        url = httpx.URL(f"http://dfe.example.com:{USUAL_PORTS[recipe.listener]}")
        config = recipe.filled(url, TOKEN_PLACEHOLDER)
        yield f"\n## {name}\n\n{recipe.title}. Listener: `{recipe.listener}`.\n\n```\n{config}\n```\n"


def pages() -> dict[Path, str]:
    group: Any = typer.main.get_command(app)
    context = typer.Context(group)
    commands = (_command(group.get_command(context, name), f"dfe {name}") for name in group.list_commands(context))
    return {
        DOCS / "commands.md": _COMMANDS + "".join(line for lines in commands for line in lines),
        DOCS / "recipes.md": _RECIPES + "".join(_recipes()),
        DOCS / "settings.md": _SETTINGS + _keys(every_setting()),
        DOCS / "source-keys.md": _SOURCE_KEYS + _keys(_source_fields()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
