"""Setting and removing flags with the smallest edit, in any file that holds a command as words."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crosscheck.bot.errors import Refused
from crosscheck.bot.services.engines import ENGINES

_FLAG = re.compile(rb"""["']?--?[A-Za-z]""")
_LAUNCHER = re.compile(rf"({'|'.join(ENGINES.launchers)})(?= |$)")


class Word(NamedTuple):
    start: int
    end: int
    value: str | None
    """None if it is only known once variables are expanded."""


@dataclass(frozen=True)
class Syntax:
    """All that differs between one kind of launch file and another."""

    commands: Callable[[bytes], list[list[Word]]]
    quote: Callable[[str], str]


def set_flag(source: bytes, syntax: Syntax, name: str, value: str | None) -> bytes:
    edited = _set(source, syntax, name, value)
    words = _engine_command(edited, syntax)
    read_back = {words[use[-1]].value for use in _uses(edited, words, name)}
    if not read_back or not read_back <= {f"--{name}" if value is None else value, f"--{name}={value}"}:
        raise Refused(f"--{name} would not be read back as it was written, so the edit is not certain.")
    return edited


def _set(source: bytes, syntax: Syntax, name: str, value: str | None) -> bytes:
    words = _engine_command(source, syntax)
    uses = _uses(source, words, name)
    if not uses:
        return _splice(source, words[-1].end, words[-1].end, _gap(source, words) + _spell(syntax, name, value))
    for use in reversed(uses):
        flag, last = words[use.start], words[use.stop - 1]
        joined = b"=" in source[flag.start : flag.end]
        if value is None and (joined or len(use) > 1):
            raise Refused(f"--{name} has a value now. Give the new value, or remove the flag.")
        if len(use) > 1 and value is not None and not value.startswith("-"):
            if last.value != value:
                source = _splice(source, last.start, last.end, syntax.quote(value).encode())
        else:
            source = _splice(source, flag.start, last.end, _spell(syntax, name, value, joined=joined))
    return source


def unset_flag(source: bytes, syntax: Syntax, name: str) -> bytes:
    words = _engine_command(source, syntax)
    uses = _uses(source, words, name)
    if not uses:
        raise Refused(f"--{name} is not written in the launch command, so it cannot be removed from it.")
    while uses:
        use = uses[0]
        if len(use) > 1 and words[use.stop - 1].value is None:
            raise Refused(f"--{name} is followed by a variable, which may or may not be its value.")
        source = _splice(source, *_with_one_gap(source, words, use), b"")
        words = _engine_command(source, syntax)
        uses = _uses(source, words, name)
    return source


def _engine_command(source: bytes, syntax: Syntax) -> list[Word]:
    """The one command that starts the engine, from the last word of its launcher on."""
    commands = [words for words in syntax.commands(source) if words[0].value not in ENGINES.bystanders]
    found = [words[at:] for words in commands if (at := _launcher_end(source, words)) is not None]
    if not found and not any(ENGINES.wrappers.fullmatch(w.value or "") for words in commands for w in words[:2]):
        # An engine that we do not know is the only command with long flags.
        found = [words for words in commands if any((word.value or "").startswith("--") for word in words)]
        found = [] if _LAUNCHER.search(source.decode(errors="replace")) else found
    if len(found) > 1:
        raise Refused("More than one command there could be the engine's, so the right one is not certain.")
    if not found:
        raise Refused("The engine's flags are not written there as plain words; a wrapper or variable has them.")
    return found[0]


def _launcher_end(source: bytes, words: Sequence[Word]) -> int | None:
    texts = [re.sub(r"\s", "_", source[w.start : w.end].decode(errors="replace").replace('"', "")) for w in words]
    for index in range(len(texts)):
        if launcher := _LAUNCHER.match(" ".join(texts[index : index + 2])):
            return index + launcher[0].count(" ")
    return None


def _uses(source: bytes, words: Sequence[Word], name: str) -> list[range]:
    """Where the flag stands among the words, each time with its value."""
    spelling = re.escape(name.replace("_", "-")).replace(r"\-", "[-_]")
    this_flag = re.compile(rf"""["']?--{spelling}["']?(=|$)""".encode())
    flags = [i for i, word in enumerate(words) if _FLAG.match(source, word.start)]
    uses = []
    for index, following in zip(flags, [*flags[1:], len(words)], strict=False):
        if not (match := this_flag.match(source, words[index].start, words[index].end)):
            continue
        values = [] if match[1] else words[index + 1 : following]
        may_be_the_model = values and index == 1 and words[0].value == "serve"
        if may_be_the_model or any(word.value is not None for word in values[1:]):
            raise Refused(f"It is not certain which of the words after --{name} belong to it.")
        uses.append(range(index, index + 1 + bool(values)))
    return uses


def _spell(syntax: Syntax, name: str, value: str | None, *, joined: bool = False) -> bytes:
    if value is None:
        return f"--{name}".encode()
    return f"--{name}{'=' if joined or value.startswith('-') else ' '}{syntax.quote(value)}".encode()


def _gap(source: bytes, words: Sequence[Word]) -> bytes:
    """What goes before a new last flag: a continued line if the command has them, or else a space."""
    breaks = re.findall(rb"[ \t]*\\\r?\n[ \t]*(?=[^\s#;])", source[words[0].start : words[-1].end])
    return bytes(breaks[-1]) if breaks else b" "


def _with_one_gap(source: bytes, words: Sequence[Word], use: range) -> tuple[int, int]:
    """The flag's span with the space on one side of it, chosen to keep comments and line breaks."""
    start, end = words[use.start].start, words[use.stop - 1].end
    before = words[use.start - 1].end
    sides = [(source[before:start], (before, end))]
    if use.stop < len(words):
        sides.append((source[end : words[use.stop].start], (start, words[use.stop].start)))
    blank = [side for side in sides if not side[0].replace(b"\\", b"").strip()]
    if not blank:
        raise Refused("The flag cannot be removed without disturbing the comments around it.")
    return min(blank, key=lambda side: b"\n" in side[0])[1]


def _splice(source: bytes, start: int, end: int, new: bytes) -> bytes:
    return source[:start] + new + source[end:]
