"""Reads one option the way its program will, and refuses it unless the rule lists it."""

import re
from collections import deque
from dataclasses import dataclass

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.rules import Rule
from crosscheck.bot.hosts.guard.words import Word
from crosscheck.bot.shell import Piece

_ABBREVIATION = re.compile(r"--[\w-]{2,}")


@dataclass(frozen=True)
class Option:
    names: tuple[str, ...]
    """Several for a bundle such as `-rn`. The value belongs to the last."""
    value: str | None
    words: tuple[Word, ...]


def is_option(rule: Rule, text: str) -> bool:
    return rule.style != "none" and (text in rule.flags or (text.startswith("-") and text != "-"))


def take_option(label: str, rule: Rule, rest: deque[Word]) -> Option:
    """Takes the next word from `rest`, and the one after it if that is its value."""
    words = [_in_full(label, rule, rest.popleft())]
    names, value = _split(label, rule, words[0].text)
    name = names[-1]
    if name in rule.pairs:
        if value is not None or len(rest) < 2:
            raise Refused(f"`{label} {name}` needs two values. Put them after it.")
        return Option(names, None, tuple(word.as_text() for word in (*words, rest.popleft(), rest.popleft())))
    if value is None and _takes_value(rule, name) and name not in rule.optional:
        if not rest:
            raise Refused(f"`{label} {name}` needs a value. Put one after it.")
        words.append(rest.popleft())
        value = words[-1].text
        if re.match(r"-\D", value) and not rule.dashed_values:
            raise Refused(f"The value of `{label} {name}` looks like an option. Attach it to the option.")
    if value is not None and name in rule.limited and not rule.limited[name].fullmatch(value):
        why = f"It must match `{rule.limited[name].pattern}`. {rule.advice}"
        raise Refused(f"`{label} {name}` cannot be `{value}`. {why}".strip())
    if name in rule.files + rule.chdir and words[-1].is_glob:
        raise Refused(f"`{label} {name}` takes one path, not a glob. Name the path.")
    return Option(names, value, tuple(word.as_text() for word in words))


def _in_full(label: str, rule: Rule, word: Word) -> Word:
    """What runs is the full name, so it does not matter how the program would have read the short one."""
    name, equals, value = word.text.partition("=")
    known = dict.fromkeys((*rule.flags, *_valued(rule), *rule.instead))
    if name in known or not _ABBREVIATION.fullmatch(name):
        return word
    meant = [option for option in known if option.startswith(name)]
    if len(meant) > 1:
        raise Refused(f"`{label} {name}` could be {' or '.join(meant)}. Spell it out.")
    return Word((Piece(meant[0] + equals, quoted=True), Piece(value, not word.is_glob))) if meant else word


def _split(label: str, rule: Rule, text: str) -> tuple[tuple[str, ...], str | None]:
    if text in rule.flags or (rule.counts and re.fullmatch(r"-[0-9]+", text)):
        return (text,), None
    if text.startswith("--") or rule.style == "whole":
        name, equals, value = text.partition("=") if text.startswith("--") else (text, "", "")
        if not _takes_value(rule, name):
            raise _unlisted(label, rule, text if name in rule.flags else name)
        return (name,), value if equals else None
    names = []
    for position, letter in enumerate(text[1:], start=2):
        names.append(f"-{letter}")
        if _takes_value(rule, names[-1]):
            return tuple(names), text[position:] or None
        if names[-1] not in rule.flags:
            raise _unlisted(label, rule, names[-1])
    return tuple(names), None


def _valued(rule: Rule) -> tuple[str, ...]:
    return (*rule.values, *rule.pairs, *rule.optional, *rule.limited, *rule.files, *rule.chdir)


def _takes_value(rule: Rule, name: str) -> bool:
    return name in _valued(rule)


def _unlisted(label: str, rule: Rule, name: str) -> Refused:
    allowed = " ".join(dict.fromkeys((*rule.flags, *_valued(rule))))
    remedy = rule.instead.get(name, f"Allowed options: {allowed}" if allowed else "Give it no options.")
    return Refused(f"`{label} {name}` is not allowed in a read. {remedy}")
