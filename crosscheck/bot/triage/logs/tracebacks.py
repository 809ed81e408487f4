"""Python tracebacks and usage messages: many lines, of which the last tells what happened."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from crosscheck.bot.triage.logs.signatures import KNOWN, message

_OPENINGS = ("traceback (most recent call last)", '  file "', "usage: ")
_EXCEPTION = re.compile(r"(?!(info|debug|warning):)[a-z_][\w.]*(: |\s*$)")
_STRAYS = 5
"""So many lines from other threads may fall among the frames."""


@dataclass
class Tracebacks:
    """A place is a line's index."""

    noise: set[int] = field(default_factory=set)
    errors: set[int] = field(default_factory=set)
    """The exception of each, or its first line if it has none."""

    @classmethod
    def find(cls, folded: Sequence[str]) -> Self:
        found, end = cls(), -1
        for first in [at for at, line in enumerate(folded) if any(map(line.__contains__, _OPENINGS))]:
            if first > end:
                end = found._follow(folded, first)
        return found

    def _follow(self, folded: Sequence[str], first: int) -> int:
        """Gives the place of its last line."""
        frames, strays, exception = [first], 0, None
        is_usage = _OPENINGS[-1] in folded[first]
        for at in range(first + 1, len(folded)):
            said = message(folded[at])
            if said.startswith("  "):
                frames.append(at)
            elif is_usage or _OPENINGS[0] in said or (strays := strays + 1) > _STRAYS:
                break
            elif _EXCEPTION.match(said):
                exception = at
                break
        self.noise.update(at for at in frames if message(folded[at]).startswith("  "))
        if exception and KNOWN.hung_up.search(" ".join(folded[at] for at in (*frames[-3:], exception))):
            self.noise.add(exception)
        elif exception or _OPENINGS[0] in folded[first]:
            self.errors.add(exception or first)
        return exception or frames[-1]
