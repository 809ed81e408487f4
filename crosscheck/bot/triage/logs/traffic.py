"""The requests in a log, apart from those that only probe the service."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from crosscheck.bot.triage.logs.signatures import KNOWN

_PROOF = 3
"""So many successes show that serving went on. One or two may have been under way already."""
_FLOOD = 20
"""So many rejections, among twice as many requests in a row, are more than one client's slip."""


@dataclass(frozen=True)
class Traffic:
    """A place is a line's index."""

    served: Sequence[int]
    rejected: Sequence[int]

    @classmethod
    def find(cls, folded: Sequence[str]) -> Self:
        found = ((at, KNOWN.request.search(line)) for at, line in enumerate(folded))
        kinds = [(at, each[each.lastindex or 0]) for at, each in found if each and not _is_probe(each.string)]
        return cls([at for at, kind in kinds if kind != "4"], [at for at, kind in kinds if kind == "4"])

    def served_between(self, first: int, last: int) -> int:
        return bisect_right(self.served, last) - bisect_right(self.served, first)

    def went_on_after(self, place: int) -> bool:
        return len(self.served) - bisect_right(self.served, place) >= _PROOF

    @property
    def flood(self) -> int | None:
        """Where the latest flood of rejections ends."""
        windows = zip(self.rejected, self.rejected[_FLOOD - 1 :], strict=False)
        return max((last for first, last in windows if self.served_between(first, last) <= _FLOOD), default=None)


def _is_probe(line: str) -> bool:
    return "get " in line and bool(KNOWN.probe.search(line))  # The pattern alone is too slow for every line.
