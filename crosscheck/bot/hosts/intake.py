"""Turns what a host prints into masked, plain text as it arrives, so that little of it is in memory at once."""

import asyncio
import re
from collections import deque
from collections.abc import Callable

from crosscheck.bot.bulk import PART_SIZE, Bulk, Part, aside

_CONTEXT = 2**13  # A secret can depend on the lines around it, as the body of a private key does.
_AT_ONCE = 3
_ESCAPES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROLS = bytes([*range(1, 9), *range(11, 32), 127])
_WIDE_CONTROLS = re.compile("[\x80-\x9f]")


def plain(mask: Callable[[str], str], raw: bytes, before: bytes = b"", after: bytes = b"") -> str:
    """Masked text, free of anything that a terminal would act on. Its neighbours, if any, meet it at line breaks."""
    lead, trail = _decode(before), _decode(after)
    text = mask(f"{lead}{_decode(raw)}{trail}")
    # Masking keeps every line break, so counting them finds the neighbours again.
    text = text.split("\n", lead.count("\n"))[-1]
    if trail:
        text = text.rsplit("\n", trail.count("\n") + 1)[0] + "\n"
    return text.replace("\0", " ")


def _decode(raw: bytes) -> str:
    if b"\r" in raw:
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x1b" in raw:
        raw = _ESCAPES.sub(b"", raw)
    text = raw.translate(None, _CONTROLS).decode(errors="replace")
    return _WIDE_CONTROLS.sub("", text) if b"\xc2" in raw else text


class Intake:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._before = b""
        self._buffer = bytearray()
        self._searched = PART_SIZE
        self._working: deque[asyncio.Task[Part]] = deque()
        self._parts: list[Part] = []

    async def add(self, chunk: bytes) -> None:
        """Waits while masking lags behind, which makes the host wait too."""
        self._buffer += chunk
        while end := self._next_break():
            self._begin(end)
            if len(self._working) >= _AT_ONCE:
                self._parts.append(await self._working.popleft())
        self._searched = max(PART_SIZE, len(self._buffer) - _CONTEXT)

    async def finish(self, *, cut_off: bool) -> str | Bulk:
        if cut_off:
            # A secret that is cut in two may no longer look like one, so the unfinished line goes.
            del self._buffer[max(map(self._buffer.rfind, b"\r\n")) + 1 :]
        if not self._before and len(self._buffer) <= PART_SIZE:
            return await aside(len(self._buffer), plain, self._mask, bytes(self._buffer))
        if self._buffer:
            self._begin(len(self._buffer))
        return Bulk((*self._parts, *await asyncio.gather(*self._working)))

    def _next_break(self) -> int:
        """Where a part can end, or 0. A progress bar ends its lines with a carriage return alone."""
        found = (self._buffer.find(end, self._searched, -_CONTEXT) + 1 for end in b"\n\r")
        end = next(filter(None, found), 0)
        return end + 1 if end and self._buffer[end - 1 : end + 1] == b"\r\n" else end

    def _begin(self, end: int) -> None:
        raw, self._buffer = bytes(memoryview(self._buffer)[:end]), self._buffer[end:]
        work = aside(len(raw), self._pack, raw, self._before, bytes(self._buffer[:_CONTEXT]))
        self._working.append(asyncio.create_task(work))
        self._before, self._searched = raw[-_CONTEXT:], PART_SIZE

    def _pack(self, raw: bytes, before: bytes, after: bytes) -> Part:
        return Part.of(plain(self._mask, raw, before, after))
