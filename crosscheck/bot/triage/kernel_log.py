"""The kernel's log of this boot and the one before, as journalctl or dmesg prints it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from crosscheck.bot.triage.survey import Survey

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?[+-]\d\d:?\d\d")


@dataclass(frozen=True)
class Entry:
    text: str
    age: float
    """Seconds, by the host's own clock."""
    this_boot: bool
    evidence: str | None


def entries(seen: Survey) -> Iterator[Entry]:
    """Oldest first."""
    if not seen["now"].text.isdecimal():
        return
    for boot in ("previous boot", "this boot"):
        age = None
        for line in seen[boot].lines:
            if stamp := _STAMP.match(line):
                age = max(0, int(seen["now"].text) - datetime.fromisoformat(stamp[0]).timestamp())
            if age is not None:  # The later lines of a message have no time of their own.
                yield Entry(line.strip(), age, boot == "this boot", seen[boot].evidence)


def why_unread(seen: Survey) -> str | None:
    if seen["this boot"].ok:
        return None
    return "the kernel log is not readable" if seen["this boot"].status else "the kernel log took too long"
