"""A view: a source's rows under a standard's field names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from dfe.model.base import Definition, Text
from dfe.model.match import SourceName, is_unset

Standard = Literal["sigma", "ecs", "cim", "ocsf"]
STANDARDS: tuple[Standard, ...] = get_args(Standard)
DEFAULT_MAP = "_default"
ANY_NAME = "*"
"""As a key, every name that the map does not list. In a field, the name that is being mapped."""

_Field = Annotated[Text, Field(min_length=1, max_length=1000)]
Mappings = dict[_Field, _Field | Annotated[list[_Field], Field(min_length=1, max_length=8)]]


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


class FieldMap(Definition):
    standard: Standard
    """Whose names it maps."""
    source: SourceName | None = Field(None, exclude_if=is_unset)
    """The map's name. A source of that name uses it unasked. Unset, it is the standard's `_default`."""
    description: Text = ""
    """Free text."""
    mappings: Mappings = {}
    """For each of the standard's names, a column or a path; or several, of which the first with a value counts."""

    @property
    def id(self) -> str:
        return f"{self.standard}/{self.source or DEFAULT_MAP}"


class View(Definition):
    standard: Standard
    """It makes the view `SOURCE_STANDARD`."""
    field_map: Text | None = None
    """A field map's name. Unset, the one that has the source's name, if there is one."""
    taxonomy: Annotated[list[Annotated[Text, Field(min_length=1)]], BeforeValidator(_as_list)] = []
    """`sigma` only: the log sources that it holds, such as `windows` or `aws/cloudtrail`. Unset, by its name."""
    custom_mappings: Mappings = {}
    """These count over any field map's."""


def view_name(source: str, standard: str) -> str:
    return f"{source}_{standard}"


def source_behind(table: str) -> str:
    """A source's name has no underscore."""
    source, _, standard = table.rpartition("_")
    return source if standard in STANDARDS else table


@dataclass(frozen=True)
class Naming:
    """What a view's names stand for."""

    source: str
    maps: Sequence[Mapping[str, str | list[str]]]
    """Those that count most come first."""

    @property
    def names(self) -> list[str]:
        return sorted({name for each in self.maps for name in each} - {ANY_NAME})

    def fields(self, name: str) -> list[str]:
        for each in self.maps:
            if found := each.get(name) or each.get(ANY_NAME):
                return [field.replace(ANY_NAME, name) for field in _as_list(found)]
        return [name]
