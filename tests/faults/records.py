"""The records of a run. Every field follows from the id, so that a query's right answer is known."""

FIELDS = {"small": 7, "medium": 101, "large": 1009}
TRANSFORM = {"engine": "vrl", "config": ".doubled = to_int!(.given) * 2"}

PLAIN, PARSED, LOOSE = "plain", "parsed", "loose"
"""A source, one with a transform, and a stream that stays in `main`."""
STILL, STILL_IN_MAIN = "still", "still_in_main"
"""Streams that get all of their records before the first fault."""


def record(stream, number):
    return {"stream": stream, "id": number, "given": str(number)} | {key: number % by for key, by in FIELDS.items()}
