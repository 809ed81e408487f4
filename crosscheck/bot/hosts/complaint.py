"""Picks a read's first line of standard error out of its output, by the mark that read.sh puts before it."""

from crosscheck.bot.hosts.routines import COMPLAINT_MARK

_LONGEST = 2**13


class Complaint:
    def __init__(self) -> None:
        self._heard = b""
        self._marked = False

    def add(self, chunk: bytes) -> None:
        if self._marked:
            self._heard += chunk[: max(0, _LONGEST - len(self._heard))]
            return
        before, mark, after = (self._heard + chunk).partition(COMPLAINT_MARK)
        self._marked = bool(mark)
        self._heard = after[:_LONGEST] if mark else before[-len(COMPLAINT_MARK) :]

    def line(self, *, cut_off: bool) -> bytes:
        """Unmasked. A word that may have been cut in two is left out, since half a secret may not look like one."""
        if not self._marked:
            return b""
        line, ended, _ = self._heard.partition(b"\n")
        whole = ended or not (cut_off or len(line) == _LONGEST)
        return line if whole else line.rpartition(b" ")[0] + b" ..."
