"""What /proc says of a running process, as `process.sh` prints it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

_TICKS = 100
_HEAD = re.compile(r"(\d+)\n([\d.]+) .*\n\d+ \((?s:.*)\) (\w)(?: -?\d+){18} (\d+) ")
_LIMIT = re.compile(r"^Max (.+?)  +(\d+|unlimited) ", re.MULTILINE)
_OPEN_FILES = re.compile(r"^Open files (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Vitals:
    state: str
    """The kernel's letter for it."""
    age: float
    started: float
    """By the host's clock, and up to a second early."""
    limits: Mapping[str, str]
    """The soft ones, by their names in /proc/PID/limits."""
    open_files: int | None

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (head := _HEAD.match(text)):
            return None
        now, uptime, state, ticks = head.groups()
        age, files = max(0, float(uptime) - int(ticks) / _TICKS), _OPEN_FILES.search(text)
        return cls(state, age, int(now) - age, dict(_LIMIT.findall(text)), int(files[1]) if files else None)
