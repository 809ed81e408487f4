"""Masks secrets and customers' prompts in text. What to look for is in masking.toml."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files

MASK = "[masked]"

_SHORTEST = 4  # a shorter secret turns up by chance in ordinary text
_FRAGMENT = 12
_SEED = 6
_STRIDE = _FRAGMENT - _SEED + 1  # the widest step at which every fragment still covers a whole seed
_LONGEST_LEAD = 8192  # holds a 4096-bit RSA key with a file name before each line
_PASSES = 4
_MASKS = re.compile(re.escape(MASK))
_UNBROKEN = re.compile(r"[^\0\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_DATA = tomllib.loads(files("crosscheck.bot").joinpath("masking.toml").read_text(encoding="utf-8"))

_Span = tuple[int, int]


def _expand(pattern: str) -> str:
    return re.sub(r"\{([A-Z_]+)\}", lambda part: f"(?:{_expand(_DATA['parts'][part[1]])}\n)", pattern)


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(_expand(pattern), re.VERBOSE | re.ASCII)


@dataclass(frozen=True)
class _Rule:
    """One entry of masking.toml, which explains the fields."""

    cues: tuple[re.Pattern[str], ...]
    lead: re.Pattern[str]
    pattern: re.Pattern[str]
    more: re.Pattern[str]
    secret: bool

    def find(self, text: str, folded: str) -> Iterator[_Span]:
        # Neither a lead nor a pattern goes back over text before `done`, which keeps the time linear.
        done = 0
        for cue in sorted(hit.start() for regex in self.cues for hit in regex.finditer(folded)):
            if cue < done:
                continue
            lead = self.lead.match(text[max(done, cue - _LONGEST_LEAD) : cue][::-1])
            match = self.pattern.match(text, cue - (lead.end() if lead else 0))
            done = cue
            while match:
                done = max(done, match.end())
                for group, value in enumerate(match.groups(), 1):
                    if value and not (self.secret and _HARMLESS.fullmatch(value)):
                        yield match.span(group)
                match = self.more.match(text, match.end())


_HARMLESS = _compile(_DATA["harmless"])
_EVERYDAY = _compile(_DATA["everyday"])
_RULES = [
    _Rule(
        cues=tuple(map(_compile, rule["cues"])),
        lead=_compile(rule.get("lead", "")),
        pattern=_compile(rule["pattern"]),
        more=_compile(rule.get("more", "(?!)")),
        secret=rule.get("secret", True),
    )
    for rule in _DATA["rules"].values()
]


class Masker:
    """Masks what the patterns find, and the secrets that it has been told about."""

    def __init__(self) -> None:
        self._short: frozenset[str] = frozenset()
        self._fragments: set[str] = set()
        self._seeds: set[str] = set()

    def learn(self, text: str) -> None:
        """Remember the secrets in a service's launch settings."""
        for start, end in _find(text, (rule for rule in _RULES if rule.secret)):
            if not _EVERYDAY.fullmatch(text[start:end]):
                self.remember(text[start:end])

    def remember(self, value: str) -> None:
        """Mask this value, and long fragments of it, wherever they turn up from now on."""
        for line in map(str.strip, value.splitlines()):
            if len(line) < _SHORTEST or _HARMLESS.fullmatch(line):
                continue
            if len(line) < _FRAGMENT:
                self._short |= {line}
            else:
                self._fragments.update(_windows(line, _FRAGMENT))
                self._seeds.update(_windows(line, _SEED))

    def mask(self, text: str) -> str:
        """Replace each secret and logged prompt by MASK, and change nothing else."""
        # A mask can make a word boundary, and so expose a secret that was glued to the one it replaced.
        for _ in range(_PASSES):
            masked = _cover(text, [*_find(text, _RULES), *self._find_remembered(text)])
            if masked == text:
                break
            text = masked
        return text

    def _find_remembered(self, text: str) -> Iterator[_Span]:
        for value in self._short:
            yield from (match.span() for match in re.finditer(re.escape(value), text))
        if not (seeds := self._seeds):
            return
        # Sampling the text costs the same however many secrets are remembered.
        for seed in [at for at in range(0, len(text), _STRIDE) if text[at : at + _SEED] in seeds]:
            for start in range(max(0, seed - _STRIDE + 1), seed + 1):
                if text[start : start + _FRAGMENT] in self._fragments:
                    yield start, start + _FRAGMENT


def _windows(text: str, size: int) -> Iterator[str]:
    return (text[start : start + size] for start in range(len(text) - size + 1))


def _find(text: str, rules: Iterable[_Rule]) -> Iterator[_Span]:
    # str.lower() can change the length of non-ASCII text, which would shift every position.
    folded = text.encode("ascii", "replace").lower().decode()
    for rule in rules:
        yield from rule.find(text, folded)


def _cover(text: str, spans: list[_Span]) -> str:
    if not spans:
        return text
    pieces, done = [], 0
    # Earlier masks join in, so that a match on part of one cannot nest a mask inside it.
    for start, end in _merge([*spans, *(match.span() for match in _MASKS.finditer(text))]):
        pieces += [text[done:start], _UNBROKEN.sub(MASK, text[start:end])]
        done = end
    return "".join(pieces) + text[done:]


def _merge(spans: list[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
