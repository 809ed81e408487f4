"""Prompt caching: which part of a prompt is read, which is written, and which is paid for in full."""

import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from crosscheck.lab.messages.prompt import Part, canonical
from crosscheck.lab.messages.script import Json
from crosscheck.lab.messages.shapes import Rejected

MAX_BREAKPOINTS = 4
MINIMUM_TOKENS = 512
LOOKBACK = 20
SECONDS = {"5m": 300, "1h": 3600}


@dataclass(frozen=True, slots=True)
class Prefix:
    """The prompt up to the end of one part."""

    key: bytes
    tokens: int
    position: int
    """Counts parts, except that a run of calls or of results is one position."""


@dataclass(frozen=True)
class Quote:
    """What a prompt costs, and what the cache will hold once its response has begun."""

    usage: Json
    entries: dict[bytes, str]


class PromptCache:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: dict[bytes, tuple[str, float]] = {}

    def quote(self, body: Json, parts: list[Part]) -> Quote:
        prefixes = list(_prefixes(body, parts))
        marks = {i: ttl for i, ttl in _breakpoints(body, parts) if prefixes[i].tokens >= MINIMUM_TOKENS}
        hits = [hit for index in marks if (hit := self._look_back(prefixes[: index + 1]))]
        entries = {hit.key: self._entries[hit.key][0] for hit in hits}
        read = covered = max((hit.tokens for hit in hits), default=0)
        written = dict.fromkeys(SECONDS, 0)
        for index, ttl in marks.items():
            prefix = prefixes[index]
            entries.setdefault(prefix.key, ttl)
            written[ttl] += max(0, prefix.tokens - covered)
            covered = max(covered, prefix.tokens)
        usage = {
            "input_tokens": prefixes[-1].tokens - covered,
            "cache_creation_input_tokens": covered - read,
            "cache_read_input_tokens": read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": count for ttl, count in written.items()},
        }
        return Quote(usage, entries)

    def store(self, quote: Quote) -> None:
        for key, ttl in quote.entries.items():
            self._entries[key] = (ttl, self._clock() + SECONDS[ttl])

    def _look_back(self, prefixes: list[Prefix]) -> Prefix | None:
        for prefix in reversed(prefixes):
            if prefixes[-1].position - prefix.position >= LOOKBACK:
                break
            if prefix.key in self._entries and self._entries[prefix.key][1] > self._clock():
                return prefix
        return None


def _prefixes(body: Json, parts: list[Part]) -> Iterator[Prefix]:
    output = body.get("output_config", {})
    settings = [body.get("tool_choice"), body.get("thinking"), output]
    # A setting invalidates the level at which it enters the prompt, and so every later level.
    salts = {"tools": b"", "preamble": canonical(output.get("format")).encode()}
    messages_salt = canonical(settings).encode()
    running = hashlib.sha256(body["model"].encode())
    tokens, position, previous = 0, 0, None
    for part in parts:
        kind = part.block.get("type")
        running.update(salts.get(part.role, messages_salt) + part.digest)
        tokens += part.tokens
        if kind != previous or kind not in ("tool_use", "tool_result"):
            position += 1
        previous = kind
        yield Prefix(running.digest(), tokens, position)


def _breakpoints(body: Json, parts: list[Part]) -> list[tuple[int, str]]:
    marks = [(index, ttl) for index, part in enumerate(parts) for ttl in part.breakpoints]
    if automatic := body.get("cache_control"):
        ttl = automatic.get("ttl", "5m")
        if not parts[-1].breakpoints:
            marks.append((len(parts) - 1, ttl))
        elif parts[-1].breakpoints[-1] != ttl:
            raise Rejected("cache_control: the ttl differs from that of the last block")
    if len(marks) > MAX_BREAKPOINTS:
        raise Rejected(f"A maximum of {MAX_BREAKPOINTS} blocks with cache_control may be provided. Found {len(marks)}.")
    if ("5m", "1h") in pairwise(ttl for _, ttl in marks):
        raise Rejected("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")
    return marks
