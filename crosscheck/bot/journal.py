"""Sees through what journald does to a log line: it splits a long one, and gives a coloured one in JSON as bytes."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

LONG_LINE = 12_000
"""Characters in a line that may have been split: 48 KiB of the widest."""
TERMINAL_CODES = r"\x1b\[[0-?]*[ -/]*[@-~]"

Span = tuple[int, int]

_BETWEEN = 8000  # How much other processes and other fields may put between two pieces.
_BYTES = re.compile(r'("MESSAGE" ?: ?)\[([ \t\r\n]*+\d[\d, \t\r\n]*+)\]?', re.ASCII)
_UNPRINTABLE = re.compile(rf"{TERMINAL_CODES}|[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]")
_FIELD = re.compile(r'"MESSAGE" ?: ?"((?>(?:[^"\\]++|\\.)*))')
_MARGIN = re.compile(r" *MESSAGE=|.{0,200}? (?P<process>[^\s\[]{1,64}\[\d+\]): ")
_BLANK_LINES = re.compile(r"\s*\n")  # Where `json-pretty` had a byte on each.
_IN_A_FIELD = "MESSAGE"


def spelled_out(text: str) -> str:
    """With each message that is an array of bytes as a JSON string, in which patterns can be found."""
    return _BYTES.sub(_as_string, text) if '"' in text else text


def across_splits(text: str, find: Callable[[str], Iterable[Span]]) -> Iterator[Span]:
    """What `find` gives for each long line once it is joined to its continuations, as places in the text."""
    for pieces in _split_lines(text):
        offsets = list(accumulate((end - start for start, end in pieces), initial=0))
        for start, end in find("".join(text[start:end] for start, end in pieces)):
            for at in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
                shift = pieces[at][0] - offsets[at]
                yield max(start, offsets[at]) + shift, min(end, offsets[at + 1]) + shift


def _as_string(field: re.Match[str]) -> str:
    numbers = field[2].replace(",", " ").split()
    if any(len(number) > 3 or int(number) > 255 for number in numbers):
        return field[0]
    message = _UNPRINTABLE.sub("", bytes(map(int, numbers)).decode(errors="replace"))
    return field[1] + json.dumps(message, ensure_ascii=False) + re.sub(r"[^\r\n]+", " ", field[2]).strip(" ")


def _split_lines(text: str) -> Iterator[list[Span]]:
    taken: set[int] = set()
    for start in _long_lines(text):
        source, piece = _message(text, start)
        pieces = [piece]
        while piece[1] - piece[0] >= LONG_LINE and piece[0] not in taken:
            taken.add(piece[0])
            if not (following := _continuation(text, piece[1], source)):
                break
            pieces.append(piece := following)
        if len(pieces) > 1:
            yield pieces


def _long_lines(text: str) -> Iterator[int]:
    start = 0
    while start + LONG_LINE <= len(text):
        if not (after := text.rfind("\n", start, start + LONG_LINE) + 1):
            yield start
            after = _line_end(text, start) + 1
        start = after


def _continuation(text: str, end: int, source: str | None) -> Span | None:
    """The next message from the same source."""
    start = first = _line_end(text, end) + 1
    if source and (blanks := _BLANK_LINES.match(text, start)):
        start = first = blanks.end()
    while start < min(len(text), first + _BETWEEN):
        other, piece = _message(text, start)
        if other == source:
            return piece
        if source is None or (other is None and source != _IN_A_FIELD):
            return start, _line_end(text, start)  # What looked like a margin was part of a message.
        start = _line_end(text, start) + 1
    return None


def _message(text: str, start: int) -> tuple[str | None, Span]:
    """The source of the line that starts here, if it tells, and where its message lies."""
    end = _line_end(text, start)
    if field := _FIELD.search(text, start, end):
        return _IN_A_FIELD, field.span(1)
    if margin := _MARGIN.match(text, start, end):
        return margin["process"] or _IN_A_FIELD, (margin.end(), end)
    return None, (start, end)


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end
