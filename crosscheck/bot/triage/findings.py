"""What triage reports."""

from collections.abc import Awaitable, Callable
from typing import Literal

from crosscheck.bot.hosts.host import Output
from crosscheck.bot.records import Record

Level = Literal["bad", "notable", "not checked", "fine"]
Topic = Literal["Service", "Launch", "Health", "Engine", "GPUs", "Host", "Logs", "Changes"]
Keep = Callable[[Output], Awaitable[str | None]]
"""Stores an output as evidence and gives its id."""


class Finding(Record):
    topic: Topic
    level: Level
    text: str = ""
    lines: tuple[str, ...] = ()
    """Text from the host, to be shown as it is."""
    evidence: str | None = None
    gist: str = ""
    """A few words for a healthy host's one line: what is so, or what was not checked."""
    context: bool = False
    """Fine in itself, but worth seeing when something else is wrong."""


class Triage(Record):
    service: str
    host: str
    findings: tuple[Finding, ...] = ()
    unreachable: str | None = None
    pending: bool = False
    """Some of its looks have not finished yet."""
    awaited: tuple[Topic, ...] = ()
    """Which ones, once the host has let us in."""


def span(seconds: float) -> str:
    """A length of time, roughly."""
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def why_not(output: Output) -> str:
    """Why a read gave nothing to judge."""
    if output.status == 126:
        return "the host does not allow it"
    return output.text.strip().partition("\n")[0][:200] if output.status and output.text.strip() else output.ending
