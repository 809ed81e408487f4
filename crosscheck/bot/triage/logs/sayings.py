"""What a log says: its lines grouped, graded, and set against the starts and the requests around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from crosscheck.bot import grouping
from crosscheck.bot.services.engines import ENGINES
from crosscheck.bot.triage.ages import DAY, HOUR
from crosscheck.bot.triage.logs.signatures import KNOWN, Signature, message
from crosscheck.bot.triage.logs.starts import Starts
from crosscheck.bot.triage.logs.times import age_of
from crosscheck.bot.triage.logs.tracebacks import Tracebacks
from crosscheck.bot.triage.logs.traffic import Traffic

GRAVE, ERROR, WARNING, PLAIN = range(4)
_GRADES = [re.compile(pattern) for pattern in ENGINES.notable]
_JOURNAL = re.compile(r"^(\d{4}-\d\d-\d\d)T([\d:]{8})\S* \S+ \S+\[\d+\]: (?:\[\1 [\d:]{8}\] )?")
_PATH = re.compile(r"/\S*(?= http/\d)")  # Whoever sends a request chooses its words.
_FLOOD = Signature(pattern=KNOWN.request, meaning=KNOWN.flood)
_READ_LENGTH = 2000
_SHOWN_LENGTH = 240
_OLD = 2 * DAY
_OUTLIVED = 6 * HOUR
_GRAVE_OUTLIVED = DAY


@dataclass(frozen=True, eq=False)
class Saying:
    """Lines that say the same, by the latest of them. A place is a line's index."""

    line: str
    count: int
    first: int
    last: int
    grade: int
    signature: Signature | None
    ominous: bool = False
    """It has a word of trouble, though perhaps too weak a one for a grade."""

    @property
    def routine(self) -> bool:
        folded = self.line[:_READ_LENGTH].lower()
        return any(pattern.search(folded) for pattern in KNOWN.routine)

    @property
    def grave(self) -> bool:
        return self.signature.grave if self.signature else self.grade == GRAVE

    def __str__(self) -> str:
        line = _JOURNAL.sub(r"\1 \2 ", self.line)
        line = line if len(line) <= _SHOWN_LENGTH else f"{line[:_SHOWN_LENGTH]}…"
        return line if self.count == 1 else f"{line}  ({self.count} times)"


class Log:
    def __init__(self, text: str, now: datetime) -> None:
        self.lines = text.removesuffix("\n").split("\n")
        self._now = now
        self._folded = [line[:_READ_LENGTH].lower() for line in self.lines]
        self._tracebacks = Tracebacks.find(self._folded)
        self._traffic = Traffic.find(self._folded)
        noise = self._tracebacks.noise
        self._groups = grouping.groups("\n".join("" if at in noise else line for at, line in enumerate(self.lines)))
        self.starts = Starts.find(self.lines, self._groups)

    @cached_property
    def sayings(self) -> list[Saying]:
        """The latest first."""
        said = [*filter(None, map(self._saying, self._groups)), *self._flood()]
        return sorted(said, key=lambda saying: -saying.last)

    def age(self, saying: Saying) -> float:
        return age_of(self.lines, saying.last, self._now)

    def survived(self, saying: Saying) -> bool:
        """Whether the service served, or was started again, after it."""
        return saying.last < self.starts.latest or self._traffic.went_on_after(saying.last)

    def at_start_up(self, saying: Saying) -> bool:
        return not self._still_holds(saying) and {saying.first, saying.last} <= self.starts.finished

    def is_over(self, saying: Saying) -> bool:
        """Whether it was said too long ago to tell much about now."""
        if self._still_holds(saying):
            return False
        if self._traffic.went_on_after(saying.last):
            return self.age(saying) > (_GRAVE_OUTLIVED if saying.grave else _OUTLIVED)
        last_word = not self.survived(saying) and (saying.grave or saying is self._final_error)
        return not last_word and self.age(saying) > _OLD

    def _still_holds(self, saying: Saying) -> bool:
        return bool(saying.signature and saying.signature.lasting and saying.last >= self.starts.latest)

    @cached_property
    def _final_error(self) -> Saying | None:
        return next((saying for saying in self.sayings if saying.grade <= ERROR), None)

    def _saying(self, group: grouping.Group) -> Saying | None:
        first, last = group.first_line - 1, group.last_line - 1
        if not group.last or KNOWN.probe.search(folded := self._folded[last]):
            return None
        signature = next((each for each in KNOWN.signatures if each.pattern.search(folded)), None)
        said = message(folded)
        indented, filler = said.startswith("  "), KNOWN.filler.match(said)
        # vLLM puts ERROR before every line of a long message.
        graded = "" if filler else said if indented else _PATH.sub("", folded)
        grade = next((grade for grade, pattern in enumerate(_GRADES) if pattern.search(graded)), PLAIN)
        if {first, last} & self._tracebacks.errors:
            grade = min(grade, ERROR)
        if (indented or filler) and grade > ERROR and not signature:
            return None
        return Saying(group.last, group.count, first, last, grade, signature, group.severe)

    def _flood(self) -> Iterator[Saying]:
        if (last := self._traffic.flood) is not None:
            rejected = self._traffic.rejected
            yield Saying(self.lines[last], len(rejected), rejected[0], last, WARNING, _FLOOD)
