"""Every definition as a set of files, to keep in git: `export` writes the set and `apply` follows it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel

from dfe.compiler.routing import check_bindings, check_profile
from dfe.engine import field_maps, hunts, rules, schemas, sources
from dfe.engine.core import Engine
from dfe.engine.definitions import COMPAT, ORDER, PLACEHOLDERS, Compat, Definitions, Order
from dfe.engine.deploy import Deployment, Plan, deploy
from dfe.engine.shelf import Shelf, as_yaml, document_in
from dfe.errors import DfeError, Forbidden, Invalid
from dfe.model import yaml_text
from dfe.model.base import validated
from dfe.model.hunt import Hunt
from dfe.model.profile import Profile
from dfe.model.rule import Rule
from dfe.model.saved import Dashboard, SavedSearch
from dfe.model.sigma import Placeholders, SigmaEntry
from dfe.model.stock import Integration, StoredPipeline
from dfe.model.view import FieldMap
from dfe.transform.pipeline_tasks import check_pipelines

_SETTINGS = "governance/settings"
_DOMAINS = {
    "compat-profiles": "source",
    "governance": "source",
    "meta": "schema",
    "derived": "schema",
    "pipelines": "transform",
    "integrations": "transform",
    "field-maps": "field_map",
    "sigma": "rule",
    "rules": "rule",
    "sources": "source",
    "hunts": "hunt",
    "saved-searches": "dashboard",
    "dashboards": "dashboard",
}
"""Each kind of file and whose permission it needs, those that others refer to first."""
_KINDS_IN_ORDER = tuple(_DOMAINS)
_MAY_NAME_A_SOURCE = ("field-maps", "sigma", "rules", "hunts", "saved-searches", "dashboards")


class FileChange(BaseModel):
    file: str
    action: Literal["create", "update"]


class Applied(BaseModel):
    changes: list[FileChange]
    deploys: list[Plan]
    warnings: list[str]


def export(definitions: Definitions) -> dict[str, str]:
    files = {
        f"sources/{name}": yaml_text.dump(file.at().written()) for name, file in definitions.sources.readable().items()
    }
    profiles = {name: each for name, each in definitions.profiles.readable().items() if each.resource_type != "core"}
    settings = {
        ORDER: definitions.orders.get(ORDER),
        COMPAT: definitions.compat.get(COMPAT),
        PLACEHOLDERS: definitions.sigma_settings.get(PLACEHOLDERS),
    }
    shelves: dict[str, Mapping[str, BaseModel | None]] = {
        "meta": definitions.meta.readable(),
        "derived": definitions.derived.readable(),
        "compat-profiles": profiles,
        "field-maps": definitions.field_maps.readable(),
        "sigma": definitions.sigma.readable(),
        "rules": definitions.rules.readable(),
        "hunts": definitions.hunts.readable(),
        _SETTINGS: settings,
        "saved-searches": definitions.saved_searches.readable(),
        "dashboards": definitions.dashboards.readable(),
    }
    for folder, values in shelves.items():
        files |= {f"{folder}/{name}": as_yaml(value) for name, value in values.items() if value is not None}
    files = {f"{name}.yaml": text for name, text in files.items()}
    for folder, shelf in _json_shelves(definitions).items():
        files |= {f"{folder}/{shelf.file_of(name)}": shelf.text_of(each) for name, each in shelf.readable().items()}
    return dict(sorted(files.items()))


def require(may: Callable[[str], bool], action: Literal["read", "write"], path: str) -> None:
    """A file needs the permission that its own routes do."""
    domain = "rule" if PurePosixPath(path).match(f"{_SETTINGS}/{PLACEHOLDERS}.*") else _DOMAINS[path.partition("/")[0]]
    if not may(permission := f"{domain}:{action}"):
        raise Forbidden(f"this needs the permission `{permission}`", permission=permission)


def _json_shelves(definitions: Definitions) -> dict[str, Shelf[Any]]:
    return {"pipelines": definitions.pipelines, "integrations": definitions.integrations}


def apply(engine: Engine, files: Mapping[str, bytes], dry_run: bool, may: Callable[[str], bool]) -> Applied:
    """Save every file or none, then deploy the sources that differ from what runs. Nothing is deleted."""
    warnings: list[str] = []
    named: dict[str, str] = {}
    with engine.lock:
        with engine.change(dry_run) as draft:
            before = export(draft)
            for path, kind, name, document in _documents(files):
                with _in_file(path):
                    require(may, "write", f"{kind}/{name}.yaml")
                    stored = _store(engine, draft, kind, name, document, warnings, may("fetcher:write"))
                    if named.setdefault(stored, path) != path:
                        raise Invalid(f"{named[stored]} defines the same thing")
            if drafted := {name: each.root for name, each in draft.pipelines.drafted().items()}:
                engine.sandbox.call(check_pipelines, drafted)
            for rule_id, rule in draft.rules.drafted().items():  # Only now, as each may be for a source among these.
                with _in_file(named[f"rules/{rule_id}.yaml"]):
                    rules.check(engine, draft, rule_id, rule)
            after = export(draft)
            mentioned = [
                (path, draft.sources[PurePosixPath(key).stem])
                for key, path in named.items()
                if key.startswith("sources/")
            ]
            plans, trial = [], draft.draft()
            for path, file in mentioned:
                with _in_file(path):
                    deployment = Deployment(engine, trial, file.source, None)
                    if file.deployed_version != file.current or deployment.change.statements:
                        plans.append(deployment.plan())
        changes = [
            FileChange(file=path, action="update" if key in before else "create")
            for key, path in named.items()
            if before.get(key) != after.get(key)
        ]
        if not dry_run:
            plans = [
                plan.model_copy(update=deploy(engine, plan.source).model_dump(include={"job", "deployed_version"}))
                for plan in plans
            ]
        return Applied(changes=changes, deploys=plans, warnings=warnings)


def _documents(files: Mapping[str, bytes]) -> list[tuple[str, str, str, Any]]:
    """Each file with its kind and name, those that others refer to first."""
    documents = []
    for path, content in files.items():
        document = document_in(content, path)
        kind, _, name = str(PurePosixPath(path).with_suffix("")).removeprefix("schemas/").partition("/")
        if isinstance(document, dict) and "source" in document and kind not in _MAY_NAME_A_SOURCE:
            kind = "sources"
        elif kind not in _KINDS_IN_ORDER:
            raise Invalid(f"{path}: a file needs a `source` key, or a place under {', '.join(_KINDS_IN_ORDER)}")
        documents.append((path, kind, name, document))
    return sorted(documents, key=lambda each: (_KINDS_IN_ORDER.index(each[1]), each[0]))


def _store(
    engine: Engine, draft: Definitions, kind: str, name: str, document: Any, warnings: list[str], may_fetch: bool
) -> str:
    """Return the path at which an export has the definition."""
    if shelf := _json_shelves(draft).get(kind):
        value = validated(StoredPipeline, document) if kind == "pipelines" else validated(Integration, document)
        name = value.variant if isinstance(value, Integration) else unquote(name)
        if shelf.get(name) != value:
            shelf[name] = value
        return f"{kind}/{shelf.file_of(name)}"
    if kind == "sources":
        name = sources.save(draft, engine.composer, sources.parsed(document), may_fetch).source
    elif kind in ("meta", "derived"):
        warnings += schemas.put(draft, f"{kind}/{name}", document)
    elif kind == "field-maps":
        field_map = validated(FieldMap, document)
        field_maps.put(draft, name := field_map.id, field_map)
    elif kind == "sigma":
        draft.sigma[name] = validated(SigmaEntry, document)
    elif kind == "rules":
        rules.put(engine, draft, name, validated(Rule, document))
    elif kind == "hunts":
        hunts.put(engine, draft, name, validated(Hunt, document))
    elif name == f"settings/{PLACEHOLDERS}":
        draft.sigma_settings[PLACEHOLDERS] = validated(Placeholders, document)
    elif kind == "compat-profiles":
        put_profile(draft, name, validated(Profile, document))
    elif kind == "saved-searches":
        draft.saved_searches[name] = validated(SavedSearch, document)
    elif kind == "dashboards":
        draft.dashboards[name] = validated(Dashboard, document)
    elif name == f"settings/{ORDER}":
        draft.orders[ORDER] = validated(Order, document)
    elif name == f"settings/{COMPAT}":
        put_compat(draft, validated(Compat, document))
    else:
        raise Invalid(f"the files under {_SETTINGS} are {ORDER}.yaml, {COMPAT}.yaml and {PLACEHOLDERS}.yaml")
    return f"{kind}/{name}.yaml"


def put_profile(draft: Definitions, profile_id: str, profile: Profile) -> None:
    old = draft.profiles.get(profile_id)
    if profile != old and "core" in (profile.resource_type, old and old.resource_type):
        raise Forbidden("a `core` profile is shipped, and cannot be changed; save a `custom` copy", code="read_only")
    if profile.id != profile_id:
        raise Invalid(f"id: it must be `{profile_id}`, the name of its file")
    check_profile(profile)
    draft.profiles[profile_id] = profile
    _check_bindings(draft)


def put_compat(draft: Definitions, compat: Compat) -> None:
    draft.compat[COMPAT] = compat
    _check_bindings(draft)


def _check_bindings(draft: Definitions) -> None:
    current = [file.at() for file in draft.sources.readable().values()]
    check_bindings(current, draft.profiles.readable(), draft.default_profiles)


@contextmanager
def _in_file(path: str) -> Iterator[None]:
    try:
        yield
    except DfeError as error:
        error.message = "\n".join(f"{path}: {line}" for line in error.message.splitlines())
        error.context["file"] = path
        raise
