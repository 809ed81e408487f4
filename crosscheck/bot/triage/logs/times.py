"""When a log's lines were written."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_DATED = re.compile(r"(\d{4}[-/])?(\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[-+]\d\d:?\d\d)?")
_WESTMOST = timedelta(hours=12)
_NEARBY = 100


def time_of(line: str) -> datetime | None:
    """It has a zone only if the line gives one. vLLM gives no year either."""
    if found := _DATED.search(line, 0, 80):
        (year, rest, zone), today = found.groups(), datetime.now(UTC) + timedelta(days=1)
        year = year or f"{today.year - (rest[:5] > f'{today:%m-%d}')}-"
        with suppress(ValueError):
            return datetime.fromisoformat(f"{year}{rest}{zone or ''}".replace("/", "-"))
    return None


def seconds_between(earlier: datetime, later: datetime) -> float:
    """The least that it can be, if only one of them has a zone."""
    if earlier.tzinfo and not later.tzinfo:
        later = later.replace(tzinfo=UTC) - _WESTMOST
    elif later.tzinfo and not earlier.tzinfo:
        earlier = earlier.replace(tzinfo=UTC) + _WESTMOST
    return (later - earlier).total_seconds()


def age_of(lines: Sequence[str], place: int, now: datetime) -> float:
    """The least that a line's age can be, by the clock or by the log's own last time."""
    if not (time := _first_time(lines[place : place + _NEARBY])):
        return 0
    latest = _first_time(reversed(lines[-_NEARBY:])) or now
    return max(0, seconds_between(time, now), seconds_between(time, latest))


def _first_time(lines: Iterable[str]) -> datetime | None:
    return next(filter(None, map(time_of, lines)), None)
