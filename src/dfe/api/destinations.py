"""Where alerts go."""

from dfe.api.common import Edits, Page, Paging, TheEngine, routes
from dfe.engine import alerts
from dfe.engine.alerts import DestinationStatus
from dfe.hunts import messages
from dfe.model.base import validated
from dfe.model.hunt import Destination
from dfe.model.tenancy import Name

router = routes("detections")

_READ_ONLY = DestinationStatus.model_fields.keys() - Destination.model_fields.keys()


class NewDestination(Destination):
    name: Name


@router.get("/alerts/destinations")
def list_destinations(engine: TheEngine, paging: Paging) -> Page[DestinationStatus]:
    return paging.of([alerts.status(engine, name) for name in engine.definitions.destinations.readable()])


@router.post("/alerts/destinations", status_code=201)
def create_destination(given: NewDestination, engine: TheEngine) -> DestinationStatus:
    alerts.put(engine, given.name, Destination(**given.model_dump(exclude={"name"})), is_new=True)
    return alerts.status(engine, given.name)


@router.get("/alerts/destinations/{name}")
def get_destination(name: str, engine: TheEngine) -> DestinationStatus:
    return alerts.status(engine, name)


@router.put("/alerts/destinations/{name}")
def edit_destination(name: str, edits: Edits, engine: TheEngine) -> DestinationStatus:
    """A key that is left out stays. Alerts that wait are tried again at once."""
    keys = engine.definitions.destinations[name].model_dump() | edits
    kept = {key: value for key, value in keys.items() if key not in _READ_ONLY}
    alerts.put(engine, name, validated(Destination, kept), is_new=False)
    return alerts.status(engine, name)


@router.delete("/alerts/destinations/{name}", status_code=204)
def delete_destination(name: str, engine: TheEngine) -> None:
    """With the alerts that wait for it."""
    alerts.delete(engine, name)


@router.post("/alerts/destinations/{name}/test", status_code=204)
def test_destination(name: str, engine: TheEngine) -> None:
    """Send it a message now."""
    messages.send(engine.definitions.destinations[name].url, "A test from DFE", f"Alerts for {name} will come here.")
