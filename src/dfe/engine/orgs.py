"""Orgs and their ingest credentials."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from dfe.engine.core import Engine
from dfe.engine.definitions import Definitions
from dfe.errors import Conflict, Invalid, NotFound
from dfe.model.tenancy import DEFAULT_ORG, TOKEN_LISTENERS, TOKENLESS_LISTENERS, Credential, CredentialBinding, Org

_EVERY_TOKEN = "_all"
"""The secret that holds even the tokens which no listener takes now, so that they can be enabled again."""


@contextmanager
def change(engine: Engine, new_tokens: dict[str, str] | None = None, dry_run: bool = False) -> Iterator[Definitions]:
    """A change of definitions that also brings each listener's secret up to date, or else is not made."""
    with engine.change(dry_run) as draft:
        before = _taken(draft), draft.credentials.names()
        yield draft
        if dry_run or (not new_tokens and before == (_taken(draft), draft.credentials.names())):
            return
        store = engine.secrets
        listed: dict[str, dict[str, str]] = {listener: store.tokens(listener) for listener in TOKEN_LISTENERS}
        known = store.tokens(_EVERY_TOKEN) | {key: token for some in listed.values() for key, token in some.items()}
        tokens = {key: token for key, token in (known | (new_tokens or {})).items() if key in draft.credentials}
        store.put_tokens(_EVERY_TOKEN, tokens)
        for listener, taken in _taken(draft).items():
            # Lines that an operator has added, for no credential, stay.
            others = {key: token for key, token in listed[listener].items() if key not in before[1]}
            store.put_tokens(listener, others | {key: tokens[key] for key in taken if key in tokens})


def _taken(definitions: Definitions) -> dict[str, list[str]]:
    usable = [
        each for each in definitions.credentials.readable().values() if each.enabled and definitions.is_live(each.org)
    ]
    return {name: [each.id for each in usable if each.lists(name)] for name in TOKEN_LISTENERS}


def put_org(draft: Definitions, org: Org, default_org_id: str) -> Org:
    org = org.model_copy(update={"org_ids": list(dict.fromkeys(org.tenant_ids))})
    if org.name == DEFAULT_ORG and (not org.enabled or org.org_ids[0] != default_org_id):
        message = f"`{DEFAULT_ORG}` cannot be disabled, and its first tenant id is ingest.default_org_id"
        raise Conflict(message, code="reserved_org")
    for other in draft.orgs.readable().values():
        if other.name != org.name and (shared := {other.name, *other.tenant_ids} & {org.name, *org.org_ids}):
            raise Conflict(f"`{min(shared)}` already belongs to the org `{other.name}`")
    draft.orgs[org.name] = org
    return org


def delete_org(draft: Definitions, name: str) -> None:
    """Its rows stay. Whatever names it goes too, so that a later org of that name inherits nothing."""
    if draft.orgs[name].name == DEFAULT_ORG:
        raise Conflict(f"`{DEFAULT_ORG}` is built in, and cannot be deleted", code="reserved_org")
    del draft.orgs[name]
    for credential in draft.credentials.readable().values():
        if credential.org == name:
            del draft.credentials[credential.id]
    for shelf in (draft.groups, draft.accounts, draft.api_keys):
        for key, holder in shelf.readable().items():
            if name in holder.orgs:
                shelf[key] = holder.model_copy(update={"orgs": [org for org in holder.orgs if org != name]})  # type: ignore[assignment]


def credential_of(definitions: Definitions, org: str, credential_id: str) -> Credential:
    if (found := definitions.credentials.get(credential_id)) and found.org == org:
        return found
    raise NotFound(f"the org `{org}` has no ingest credential `{credential_id}`")


def bound(draft: Definitions, org: str, credential_id: str, binding: CredentialBinding) -> Credential:
    orgs, default = binding.orgs or [org], binding.default_org or org
    for name in (org, *orgs):
        if name not in draft.orgs:
            raise Invalid(f"there is no org `{name}`", code="invalid_binding")
    for key, name in (("its owner", org), ("`default_org`", default)):
        if name not in orgs:
            raise Invalid(f"`orgs` must hold {key}, `{name}`", code="invalid_binding")
    for other in draft.credentials.readable().values():
        shared = {*other.cidrs, *other.cert_names} & {*binding.cidrs, *binding.cert_names}
        meet = any(other.lists(name) and binding.lists(name) for name in TOKENLESS_LISTENERS)
        if shared and meet and other.id != credential_id:
            raise Conflict(f"`{min(shared)}` is already covered by the credential `{other.id}`")
    return Credential(id=credential_id, org=org, **binding.model_dump() | {"orgs": orgs, "default_org": default})


def with_new_token(credential: Credential, tokens: dict[str, str]) -> Credential:
    tokens[credential.id] = f"dfe_ingest_{secrets.token_urlsafe(32)}"
    return credential.model_copy(update={"token_set_at": datetime.now(UTC).isoformat()})
