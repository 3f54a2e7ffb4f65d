"""A source that has gone silent, or whose failures have jumped."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from dfe.hunts.reading import MILLISECOND, Reading, between
from dfe.model.names import DEAD_LETTERS
from dfe.model.rule import FailureJump, seconds_in
from dfe.sql.tree import moment, quote, render

WINDOWS_BEFORE = 12


@dataclass(frozen=True)
class Trouble:
    since: datetime
    """A detection since then was of the same trouble."""
    about: dict[str, object]
    measure: float
    count: int = 0


def silence(last_heard: datetime, longest_secs: int, now: datetime) -> Trouble | None:
    if (silent_secs := (now - last_heard).total_seconds()) < longest_secs:
        return None
    return Trouble(last_heard + MILLISECOND, {"silent_since": f"{last_heard:%FT%TZ}"}, silent_secs)


def failure_jump(reading: Reading, source: str, jump: FailureJump, now: datetime) -> Trouble | None:
    window = timedelta(seconds=seconds_in(jump.window))
    lately = render(between("timestamp", now - (WINDOWS_BEFORE + 1) * window, now))
    is_recent = f"timestamp > {render(moment(now - window))}"
    [row] = reading.run(
        f"""SELECT countIf({is_recent}) AS recent, count() - recent AS before, anyIf(reason, {is_recent}) AS example
        FROM {DEAD_LETTERS} WHERE _source = {quote(source)} AND {lately}"""
    )
    return jump_in(jump, row["recent"], row["before"], row["example"], now)


def jump_in(jump: FailureJump, recent: int, before: int, reason: str, now: datetime) -> Trouble | None:
    usual = before / WINDOWS_BEFORE
    if recent < max(jump.at_least, jump.factor * usual):
        return None
    about = {"dead_letters": recent, "in": jump.window, "usual": round(usual, 1), "reason": reason[:300]}
    return Trouble(now - timedelta(seconds=seconds_in(jump.window)), about, recent, recent)
