"""A service's log: lines that a signature knows, and unusual ones that none does."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from crosscheck.bot.services.engines import ENGINES
from crosscheck.bot.services.instance import Instance, Status
from crosscheck.bot.triage.ages import span
from crosscheck.bot.triage.findings import Finding, Keep, Level, why_not
from crosscheck.bot.triage.logs.sayings import ERROR, PLAIN, WARNING, Log, Saying

_LINES = 2000
_FEWER_LINES = 200
_SHOWN = 4
_RARE = 3
_MOST_KINDS = 15
"""With more kinds of unknown line than this, being unknown is nothing unusual in that log."""


@dataclass(frozen=True)
class Run:
    """The process that writes the log, if it is one that should come to serve."""

    age: float
    ready_timeout: float


async def look(instance: Instance, status: Status | None, keep: Keep) -> AsyncIterator[Finding]:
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
        vitals = status.vitals if status and not ENGINES.follower.search(status.command) else None
        run = Run(vitals.age, instance.service.ready_timeout) if vitals else None
        evidence = await keep(output)
        for finding in judge(output.text, datetime.now(UTC), run):
            yield finding.model_copy(update={"evidence": evidence})


def judge(text: str, now: datetime, run: Run | None = None) -> list[Finding]:
    log = Log(text, now)
    telling = [each for each in log.sayings if each.signature or each.grade < PLAIN or not each.routine]
    at_start_up = [each for each in telling if log.at_start_up(each)]
    over = [each for each in telling if not log.at_start_up(each) and log.is_over(each)]
    past = {*at_start_up, *over}
    present = [each for each in telling if each not in past]
    findings = [*_known(present, log), *_unknown([each for each in present if not each.signature], log)]
    if log.starts.unfinished and not any(each.level == "bad" for each in findings):
        findings += _unfinished(log, run)
    calm = Finding(topic="Logs", level="fine", text=f"nothing unusual in the last {len(log.lines)} lines")
    return [*(findings or [calm]), *_background(at_start_up, over, log)]


def _known(sayings: Sequence[Saying], log: Log) -> Iterator[Finding]:
    latest = {saying.signature: saying for saying in reversed(sayings) if saying.signature}
    for signature, saying in sorted(latest.items(), key=lambda each: (not each[0].grave, -each[1].last))[:_SHOWN]:
        level: Level = "bad" if signature.grave and not log.survived(saying) else "notable"
        yield Finding(topic="Logs", level=level, text=signature.meaning, lines=(str(saying),))


def _unknown(sayings: Sequence[Saying], log: Log) -> Iterator[Finding]:
    errors = sorted((each for each in sayings if each.grade <= ERROR), key=lambda each: each.grade)
    yield from _listing("notable", "errors that no signature knows", errors)
    starting = log.starts.every
    later = [each for each in sayings if not {each.first, each.last} <= starting]
    yield from _listing("notable", "warnings", [each for each in later if each.grade == WARNING], most=2)
    odd = [
        each for each in later if each.grade == PLAIN and (each.ominous or starting.isdisjoint({each.first, each.last}))
    ]
    yield from _odd("lines that keep repeating", [each for each in odd if each.count > _RARE])
    yield from _odd("unusual lines", [each for each in odd if each.count <= _RARE])


def _odd(text: str, sayings: Sequence[Saying]) -> Iterator[Finding]:
    if len(sayings) <= _MOST_KINDS:
        yield from _listing("notable", text, sorted(sayings, key=lambda each: not each.ominous))
        return
    yield from _listing("notable", text, [each for each in sayings if each.ominous])
    why = f"{text}: there are {len(sayings)} kinds, too many for any to stand out"
    yield Finding(topic="Logs", level="not checked", text=why, gist="unusual log lines")


def _unfinished(log: Log, run: Run | None) -> Iterator[Finding]:
    level: Level
    if not run:
        level, text = "fine", "the latest start has not finished"
    elif run.age > run.ready_timeout:
        level, text = "bad", f"the start is stuck: it has not finished in {span(run.age)}"
    else:
        level, text = "notable", f"still starting, after {span(run.age)}"
    return _listing(level, f"{text}. Its last line", log.sayings[:1])


def _background(at_start_up: Sequence[Saying], over: Sequence[Saying], log: Log) -> Iterator[Finding]:
    yield from _listing("fine", "from start-up", _worst_first(at_start_up), most=2)
    if old := _worst_first(over):
        yield from _listing("fine", f"from {span(min(map(log.age, old[:2])))} ago or earlier", old, most=2)


def _worst_first(sayings: Sequence[Saying]) -> list[Saying]:
    return sorted((each for each in sayings if each.signature or each.grade < PLAIN), key=lambda each: each.grade)


def _listing(level: Level, text: str, sayings: Sequence[Saying], most: int = _SHOWN) -> Iterator[Finding]:
    if sayings:
        text += f" ({most} of {len(sayings)})" if len(sayings) > most else ""
        shown = sorted(sayings[:most], key=lambda saying: saying.last)
        yield Finding(topic="Logs", level=level, text=text, lines=tuple(map(str, shown)), context=True)
