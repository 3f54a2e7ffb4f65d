"""The sandbox's tasks for lookups."""

from typing import Any

from dfe.errors import NotFound
from dfe.folder import write_atomically
from dfe.model.stock import Lookup, LookupFacts
from dfe.transform.lookups.building import built
from dfe.transform.workshop import Workshop

_MOST_MATCHES = 128


def build_index(workshop: Workshop, name: str, lookup: Lookup, content: bytes, origin: str) -> LookupFacts:
    """The old index is replaced only by a whole new one."""
    index, facts = built(content, lookup, origin)
    write_atomically(workshop.stock.folder.lookup_indexes / f"{name}.index", index)
    return facts


def check(_: Workshop, lookup: Lookup, content: bytes) -> None:
    built(content, lookup, "its rows")


def find(workshop: Workshop, name: str, value: str) -> list[Any]:
    if name not in workshop.stock.lookups:
        raise NotFound(f"the lookup `{name}` has never loaded")
    return list(workshop.stock.lookups[name](value, _MOST_MATCHES))
