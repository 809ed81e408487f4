"""What is wrong with a host's cards or the host itself, and how that is put into a sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from crosscheck.bot.triage.ages import span
from crosscheck.bot.triage.findings import Finding, Topic

Cause = Literal["hardware", "software", "unclear"]
Gravity = Literal["bad", "notable"]
_SHOWN = 3
_LINE_LENGTH = 300


@dataclass(frozen=True)
class Fault:
    level: Gravity
    what: str
    action: str
    evidence: str | None
    cause: Cause = "unclear"
    where: str = ""
    age: float | None = None
    lines: Sequence[str] = ()
    service: str | None = None
    """The one service that it concerns, if not all on the host."""


@dataclass(frozen=True)
class Gap:
    """Something that could not be checked."""

    name: str
    why: str
    service: str | None = None


def findings(topic: Topic, faults: Iterable[Fault]) -> list[Finding]:
    """Worst first. The same fault in several places is said once."""
    alike: dict[tuple[str, str, str, str | None], list[Fault]] = {}
    for fault in sorted(faults, key=lambda fault: fault.level != "bad"):
        alike.setdefault((fault.level, fault.what, fault.action, fault.service), []).append(fault)
    return [_finding(topic, group) for group in alike.values()]


def _finding(topic: Topic, group: Sequence[Fault]) -> Finding:
    first = group[0]
    places = [fault.where for fault in group if fault.where]
    ages = [fault.age for fault in group if fault.age is not None]
    where = f" on {listed(places)}" if places else ""
    when = f", {span(min(ages))} ago" if ages else ""
    lines = dict.fromkeys(line[:_LINE_LENGTH] for fault in group for line in fault.lines)
    text = f"{first.what}{where}{when}: {first.action}."
    return Finding(
        topic=topic,
        level=first.level,
        text=text,
        lines=tuple(lines)[:_SHOWN],
        evidence=first.evidence,
        service=first.service,
    )


def unchecked(topic: Topic, gaps: Iterable[Gap]) -> list[Finding]:
    return [
        Finding(topic=topic, level="not checked", text=f"{gap.name} ({gap.why})", gist=gap.name, service=gap.service)
        for gap in gaps
    ]


def listed(names: Iterable[str], most: int = _SHOWN) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def size(kib: float) -> str:
    for scale, unit in ((2**30, "TiB"), (2**20, "GiB")):
        if kib >= scale:
            return f"{kib / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{kib / 2**10:.0f} MiB"
