"""Which lines of a log were written while the service started. Each of those is rare, and few are unusual."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Self

from crosscheck.bot.grouping import Group
from crosscheck.bot.services.engines import ENGINES
from crosscheck.bot.triage.logs.signatures import KNOWN
from crosscheck.bot.triage.logs.times import seconds_between, time_of

_PREAMBLE = 30
_SETTLING = 60
"""A service that logs neither end of its start is given that many lines, or this many seconds."""
_BEGINS, _ENDS = (re.compile(mark.lower()) for mark in (ENGINES.load_begins, ENGINES.load_ends))


@dataclass
class Starts:
    """A place is a line's index."""

    every: set[int] = field(default_factory=set)
    finished: set[int] = field(default_factory=set)
    """The places in starts that went on to serve."""
    latest: int = 0
    unfinished: bool = False
    """The latest start began to load a model, and that is all."""

    @classmethod
    def find(cls, lines: Sequence[str], groups: Sequence[Group]) -> Self:
        begins, ends, launches = (_marked(mark, lines, groups) for mark in (_BEGINS, _ENDS, KNOWN.launched))
        starts = cls()
        for first, limit in pairwise([*_firsts(begins, launches), len(lines)]):
            loads, ready = _within(begins, first, limit), _within(ends, first, limit)
            served = (at for at in range(first, limit) if KNOWN.serving.search(_folded(lines[at])))
            end = ready[-1] + 1 if ready else next(served, None)
            if ready or (loads and end):
                starts.finished.update(range(first, end or limit))
            elif not loads:
                end = _settled(lines, first, limit if end is None else end)
            starts.every.update(range(first, limit if end is None else end))
            starts.latest, starts.unfinished = first, end is None
        return starts


def _folded(line: str) -> str:
    return line[:300].lower()


def _marked(mark: re.Pattern[str], lines: Sequence[str], groups: Sequence[Group]) -> list[int]:
    spans = (range(group.first_line - 1, group.last_line) for group in groups if mark.search(_folded(group.last)))
    return [at for at in sorted(set().union(*spans)) if mark.search(_folded(lines[at]))]


def _firsts(begins: Sequence[int], launches: Sequence[int]) -> list[int]:
    """The first line of each run. A load belongs to the launch before it, if that has had none yet."""
    firsts = {0, *launches}
    for before, begin in pairwise([-1, *begins]):
        if not _within(launches, before + 1, begin) and (before >= 0 or begin > _PREAMBLE):
            firsts.add(begin)
    return sorted(firsts)


def _within(places: Sequence[int], first: int, limit: int) -> Sequence[int]:
    return places[bisect_left(places, first) : bisect_left(places, limit)]


def _settled(lines: Sequence[str], first: int, limit: int) -> int:
    times = [time_of(line) for line in lines[first : min(limit, first + _PREAMBLE)]]
    began = next(filter(None, times), None)
    return first + len(
        list(takewhile(lambda time: not (time and began) or seconds_between(began, time) <= _SETTLING, times))
    )
