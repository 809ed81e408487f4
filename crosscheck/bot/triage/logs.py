"""A service's log: lines that a signature knows, and unusual ones that none does."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from crosscheck.bot import grouping
from crosscheck.bot.services.engines import ENGINES
from crosscheck.bot.services.instance import Instance
from crosscheck.bot.triage.findings import Finding, Keep, Level, why_not
from crosscheck.bot.triage.signatures import KNOWN, Signature
from crosscheck.bot.triage.starts import Starts, time_of

_LINES = 2000
_FEWER_LINES = 200
_LENGTH = 240
_SHOWN = 4
_RARE = 3
_MOST_RARE = 15
"""With more rare shapes than this, being rare is nothing unusual in that log."""
_OLD = timedelta(days=2)
_GRADES = [re.compile(pattern) for pattern in ENGINES.notable]
_WARNING, _PLAIN = len(_GRADES) - 1, len(_GRADES)
_JOURNAL = re.compile(r"^(\d{4}-\d\d-\d\d)T([\d:]{8})\S* \S+ \S+\[\d+\]: (?:\[\1 [\d:]{8}\] )?")


@dataclass(eq=False)
class _Group:
    """Lines that say the same, by the latest of them."""

    line: str
    count: int
    places: tuple[int, int]
    """Of the first and the last."""

    @cached_property
    def folded(self) -> str:
        return self.line[:2000].lower()

    @cached_property
    def grade(self) -> int:
        return next((grade for grade, pattern in enumerate(_GRADES) if pattern.search(self.folded)), _PLAIN)

    @cached_property
    def signature(self) -> Signature | None:
        return next((each for each in KNOWN.signatures if each.pattern.search(self.folded)), None)

    def __str__(self) -> str:
        line = _JOURNAL.sub(r"\1 \2 ", self.line)
        line = line if len(line) <= _LENGTH else f"{line[:_LENGTH]}…"
        return line if self.count == 1 else f"{line}  ({self.count} times)"


async def look(instance: Instance, keep: Keep) -> AsyncIterator[Finding]:
    output = await instance.logs(_LINES)
    if output and output.ending.startswith("cut off"):  # What was lost is the end, which matters most.
        output = await instance.logs(_FEWER_LINES)
    if output is None:
        yield Finding(topic="Logs", level="not checked", text="the config gives no log")
    elif output.status != 0:
        yield Finding(topic="Logs", level="not checked", text=why_not(output))
    elif not output.text.strip():
        yield Finding(topic="Logs", level="not checked", text="the log is empty, or hidden from this account")
    else:
        evidence = await keep(output)
        for finding in judge(output.text, datetime.now(UTC)):
            yield finding.model_copy(update={"evidence": evidence})


def judge(log: str, now: datetime) -> list[Finding]:
    lines = log.removesuffix("\n").split("\n")
    alike = sorted(grouping.groups(log), key=lambda group: -group.last_line)
    starts = Starts.find(lines, alike)
    groups = [_Group(each.last, each.count, (each.first_line - 1, each.last_line - 1)) for each in alike]
    groups = [group for group in groups if group.signature or not KNOWN.filler.match(group.folded)]
    # What a successful start logged, or what was logged days ago, says little about now.
    past = [each for each in groups if starts.finished.issuperset(each.places) or _is_old(each.line, now)]
    present = sorted(set(groups).difference(past), key=lambda group: -group.places[-1])
    findings = [*_known(present, starts), *_unknown(present, starts)]
    if not findings:
        text = f"nothing unusual in the last {len(lines)} lines"
        findings.append(Finding(topic="Logs", level="fine", text=text))
    if starts.unfinished and not any(each.level == "bad" for each in findings):
        findings += _listing("fine", "the latest start has not finished. Its last line", groups[:1])
    background = sorted((each for each in past if each.signature or each.grade < _PLAIN), key=lambda each: each.grade)
    return [*findings, *_listing("fine", "from start-up or days ago", background, most=2)]


def _is_old(line: str, now: datetime) -> bool:
    return (time := time_of(line)) is not None and now - time > _OLD


def _known(groups: Sequence[_Group], starts: Starts) -> Iterator[Finding]:
    latest = {group.signature: group for group in reversed(groups) if group.signature}
    for signature, group in sorted(latest.items(), key=lambda each: (not each[0].grave, -each[1].places[-1]))[:_SHOWN]:
        level: Level = "bad" if signature.grave and group.places[-1] >= starts.latest else "notable"
        yield Finding(topic="Logs", level=level, text=signature.meaning, lines=(str(group),))


def _unknown(groups: Sequence[_Group], starts: Starts) -> Iterator[Finding]:
    unknown = [group for group in groups if not group.signature]
    errors = sorted((group for group in unknown if group.grade < _WARNING), key=lambda group: group.grade)
    yield from _listing("notable", "errors that no signature knows", errors)
    later = [group for group in unknown if not starts.every.issuperset(group.places)]
    warnings = [group for group in later if group.grade == _WARNING]
    rare = [
        group
        for group in later
        if group.grade == _PLAIN
        and group.count <= _RARE
        and starts.every.isdisjoint(group.places)
        and not any(pattern.search(group.folded) for pattern in KNOWN.routine)
    ]
    yield from _listing("notable", "warnings", warnings, most=2)
    if len(rare) <= _MOST_RARE:
        yield from _listing("notable", "unusual lines", rare)
    else:
        text = f"unusual lines: {len(rare)} are one of a kind, too many for any to stand out"
        yield Finding(topic="Logs", level="not checked", text=text, gist="unusual log lines")


def _listing(level: Level, text: str, groups: Sequence[_Group], most: int = _SHOWN) -> Iterator[Finding]:
    if groups:
        text += f" ({most} of {len(groups)})" if len(groups) > most else ""
        shown = sorted(groups[:most], key=lambda group: group.places[-1])
        yield Finding(topic="Logs", level=level, text=text, lines=tuple(map(str, shown)), context=True)
