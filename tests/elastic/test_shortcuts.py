"""What processors remember, or work out by a shorter way, never shows."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from dfe.elastic.pipeline import Pipeline

SAME_AS_DEFAULT_OUTPUT = "yyyy'-'MM-dd'T'HH:mm:ss.SSSXXX"
CLOCK_CHANGES = [
    datetime(2024, 3, 31, 1, tzinfo=UTC),
    datetime(2024, 4, 6, 15, tzinfo=UTC),
    datetime(2024, 10, 5, 15, 30, tzinfo=UTC),
    datetime(2024, 10, 27, 1, tzinfo=UTC),
]
WRITERS = {
    "UNIX_MS": lambda moment: str(int(moment.timestamp() * 1000)),
    "ISO8601": lambda moment: moment.isoformat(),
    "yyyy-MM-dd HH:mm:ss.SSS": lambda moment: f"{moment:%Y-%m-%d %H:%M:%S.%f}"[:-3],
    "MMM d HH:mm:ss": lambda moment: f"{moment:%b %-d %H:%M:%S}",
    "dd/MMM/yyyy:H:m:s Z": lambda moment: f"{moment:%d/%b/%Y:%-H:%-M:%-S} +0545",
}


def pipeline_of(*processors):
    return Pipeline("main", {"main": {"processors": list(processors)}})


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Australia/Lord_Howe", "-03:30", "GMT+2"])
@pytest.mark.parametrize("pattern", WRITERS)
def test_times_that_share_an_hour_are_written_as_each_is_alone(pattern, zone):
    options = {"field": "m", "formats": [pattern], "timezone": zone}
    general = {**options, "target_field": "general", "output_format": SAME_AS_DEFAULT_OUTPUT}
    pipeline, chance = pipeline_of({"date": options}, {"date": general}), random.Random(3)
    for _ in range(200):
        moment = chance.choice(CLOCK_CHANGES) + timedelta(milliseconds=chance.randrange(-2 * 3600_000, 12 * 3600_000))
        document = pipeline.run({"m": WRITERS[pattern](moment)}).document
        assert document["@timestamp"] == document["general"], document


def test_the_parts_of_a_uri_are_each_events_own():
    pipeline = pipeline_of({"uri_parts": {"field": "m"}}, {"append": {"field": "url.path", "value": "more"}})
    assert [pipeline.run({"m": "/a"}).document["url"]["path"] for _ in range(2)] == [["/a", "more"]] * 2


@pytest.mark.parametrize(
    ("second", "blamed"),
    [
        ({"rename": {"field": "n", "target_field": "text", "ignore_missing": True}}, "rename"),
        ({"rename": {"field": "none", "target_field": "b"}}, "rename"),
        ({"lowercase": {"field": "n", "ignore_missing": True}}, "lowercase"),
        ({"split": {"field": "n", "separator": ",", "ignore_missing": True}}, "split"),
        ({"set": {"field": "text.a", "copy_from": "n", "ignore_empty_value": True}}, "set"),
        ({"set": {"field": "a", "value": 1, "if": "ctx.none.a == 1"}}, "conditional"),
        ({"set": {"field": "a", "value": 1, "if": "ctx.text?.a == 1"}}, "conditional"),
        ({"set": {"field": "text.a", "value": 1, "if": "ctx.n == 1"}}, "conditional"),
    ],
)
def test_a_failure_names_its_own_processor_and_not_the_last_that_ran(second, blamed):
    failure = pipeline_of({"trim": {"field": "text"}}, second).run({"text": "a", "n": 1}).failure
    assert failure.processor_type == blamed
