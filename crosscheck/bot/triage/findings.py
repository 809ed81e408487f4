"""What triage reports."""

from collections.abc import Awaitable, Callable
from typing import Literal

from crosscheck.bot.hosts.host import Output
from crosscheck.bot.records import Record

Level = Literal["bad", "notable", "not checked", "fine"]
Keep = Callable[[Output], Awaitable[str | None]]
"""Stores an output as evidence and gives its id."""


class Finding(Record):
    topic: Literal["Service", "Launch", "Changes", "Health", "Engine", "GPUs", "Host", "Logs"]
    level: Level
    text: str = ""
    lines: tuple[str, ...] = ()
    """Text from the host, to be shown as it is."""
    evidence: str | None = None


class Triage(Record):
    service: str
    host: str
    findings: tuple[Finding, ...] = ()
    unreachable: str | None = None
    pending: bool = False
    """Some of its looks have not finished yet."""
