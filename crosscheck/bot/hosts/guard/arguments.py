"""Judges one program's arguments by its rule, and puts them in the form in which they will run."""

import posixpath
import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.options import Option, is_option, take_option
from crosscheck.bot.hosts.guard.places import Folders, Opened, screen
from crosscheck.bot.hosts.guard.rules import Rule, rules
from crosscheck.bot.hosts.guard.words import Word

_END_OF_OPTIONS = Word.quoted("--")


@dataclass(frozen=True)
class Arguments:
    words: list[Word]
    paths: list[str]
    opened: list[Opened]
    """The paths whose contents it reads."""
    options: list[Option]
    base: str
    leading: list[Word] = field(default_factory=list)
    """The verb or script that comes before the other operands."""
    files: list[Word] = field(default_factory=list)
    """The operands that are paths."""
    subcommand: str = ""

    @property
    def given(self) -> set[str]:
        return {name for option in self.options for name in option.names}


def judge_arguments(label: str, rule: Rule, words: Sequence[Word], cwd: Folders, base: str = "") -> Arguments:
    """`base` is the folder that an earlier option, such as git's `-C`, has moved to."""
    judged = _in_container(label, rule, words, cwd) if rule.runs else _judge(label, rule, words, cwd, base)
    line = "".join(f" {word.text}" for word in judged.words)
    for pattern, why in rule.refused.items():
        if pattern.search(line):
            raise Refused(f"This form of `{label}` is not allowed in a read. {why}")
    return judged


def _in_container(label: str, rule: Rule, words: Sequence[Word], cwd: Folders) -> Arguments:
    """The host cannot vet a path as a container would follow it, so what runs there may open none."""
    rest = deque(words)
    while rest and is_option(rule, rest[0].text):
        take_option(label, rule, rest)
    if len(rest) < 2 or not re.fullmatch(r"\w[\w.-]*", rest[0].text) or rest[1].text not in rule.runs:
        raise Refused(f"`{label}` takes a container's name, then one of: {' '.join(rule.runs)}. {rule.advice}")
    container, program, *given = rest
    inner = judge_arguments(program.text, rules().programs[program.text], given, cwd)
    if inner.opened:
        raise Refused(f"`{label}` cannot open files in a read. {rule.advice}")
    kept = [*map(Word.quoted, rule.forced), container, program, *inner.words]
    return Arguments([word.as_text() for word in kept], [], [], [], "")


def _judge(label: str, rule: Rule, words: Sequence[Word], cwd: Folders, base: str) -> Arguments:
    forced = [Word.quoted(text) for text in rule.forced]
    if tuple(word.text for word in words[: len(forced)]) == rule.forced:
        words = words[len(forced) :]
    rest = deque(words)
    options, operands, as_written = _scan(label, rule, rest)
    so_far = _with_options(rule, options, cwd, base)
    for group in rule.needs:
        if so_far.given.isdisjoint(group):
            raise Refused(f"`{label}` needs {' or '.join(group)} in a read. {rule.advice}".strip())

    if rest:
        name = rest.popleft().text
        if name not in rule.subcommands or (rule.subcommand_first and options):
            raise _unlisted_verb(label, rule, name, rule.subcommands)
        inner = judge_arguments(f"{label} {name}", rule.subcommands[name], list(rest), cwd, so_far.base)
        words = [*forced, *as_written, Word.quoted(name), *inner.words]
        paths, opened = so_far.paths + inner.paths, so_far.opened + inner.opened
        return replace(inner, words=words, paths=paths, opened=opened, subcommand=name)

    lead = _leading(label, rule, operands, so_far.given)
    targets = [word for word in operands[lead:] if word is not _END_OF_OPTIONS]
    _check_operands(label, rule, targets, lead)
    if rule.operands in ("none", "text"):
        return replace(so_far, words=forced + as_written, leading=[word.as_text() for word in operands])

    leading = [word.as_text() for word in operands[:lead]]
    judged = _with_files(replace(so_far, leading=leading), rule, [word.as_path() for word in targets], cwd)
    if not rule.reorders:
        return replace(judged, words=forced + as_written)
    # Options go first, since a BSD program takes a late one for a file. Skips follow: the last match wins.
    skips = [word.text for word in judged.words]
    kept = [word for option in options if option.words[0].text not in skips for word in option.words]
    return replace(judged, words=[*forced, *kept, *judged.words, *leading, *map(Word.as_path, operands[lead:])])


def _scan(label: str, rule: Rule, rest: deque[Word]) -> tuple[list[Option], list[Word], list[Word]]:
    """Options, operands, and both in their written order. It stops at a subcommand, which stays in `rest`."""
    options: list[Option] = []
    operands: list[Word] = []
    as_written: list[Word] = []
    takes_paths = rule.operands in ("names", "contents")
    ended = False
    while rest:
        if rest[0].text == "--" and takes_paths and rule.reorders and not ended:
            rest.popleft()
            operands.append(_END_OF_OPTIONS)
            ended = True
        elif not ended and is_option(rule, rest[0].text):
            options.append(take_option(label, rule, rest))
            as_written += options[-1].words
        elif rule.subcommands:
            break
        else:
            operands.append(rest.popleft())
            is_path = takes_paths and not rule.reorders
            as_written.append(operands[-1].as_path() if is_path else operands[-1].as_text())
    return options, operands, as_written


def _leading(label: str, rule: Rule, operands: list[Word], given: set[str]) -> int:
    """Checks the verb or script that comes first, and says how many operands that uses up."""
    count = 2 if operands and operands[0] is _END_OF_OPTIONS else 1
    if len(operands) < count:
        return 0
    first = operands[count - 1].text
    if rule.verbs:
        if first not in rule.verbs:
            raise _unlisted_verb(label, rule, first, rule.verbs)
        return count
    if rule.script and given.isdisjoint(rule.script_options):
        if not rule.script.fullmatch(first):
            raise Refused(f"`{label}` cannot run the script `{first}` in a read. {rule.advice}".strip())
        return count
    return 0


def _check_operands(label: str, rule: Rule, targets: list[Word], lead: int) -> None:
    takes_paths = rule.operands in ("names", "contents")
    most = 0 if rule.operands == "none" else rule.max_operands
    advice = rule.advice or "Leave it out."
    if len(targets) + lead < rule.min_operands:
        raise Refused(f"`{label}` needs an operand in a read. {rule.advice}".strip())
    for count, word in enumerate(targets, start=1):
        unfit = rule.operand_pattern and not rule.operand_pattern.fullmatch(word.text)
        if unfit or (most is not None and count > most):
            raise Refused(f"`{label}` cannot take the operand `{word.text}` in a read. {advice}")
        if takes_paths and word.is_glob and most is not None:
            raise Refused(f"The glob `{word.text}` could give `{label}` too many operands. Name the path.")
        # `tail +1f` and `lsof +r` are options.
        if takes_paths and word.text != "-" and word.text.startswith(("-", "+")):
            raise Refused(f"`{label}` could take `{word.text}` for an option. If it is a path, put ./ first.")


def _with_options(rule: Rule, options: list[Option], cwd: Folders, base: str) -> Arguments:
    paths, opened = [], []
    for option in options:
        path = posixpath.join(base, option.value or "")
        if option.names[-1] in rule.chdir:
            base = path
            paths.append(path)
        elif option.names[-1] in rule.files:
            screen(path, cwd)
            paths.append(path)
            opened.append(Opened(Word.quoted(path)))
    if rule.opens_cwd == "always" and not paths:
        paths.append(base or ".")
    return Arguments([], paths, opened, options, base)


def _with_files(so_far: Arguments, rule: Rule, files: list[Word], cwd: Folders) -> Arguments:
    """Adds what the operands open. Its words are the options that keep the program off secrets within them."""
    descends = rule.descends if isinstance(rule.descends, bool) else not so_far.given.isdisjoint(rule.descends)
    if not files and rule.opens_cwd == "by default" and (descends or rule.operands == "names"):
        files = [Word.quoted(".")]
    named = [word.under(so_far.base) for word in files if word.text != "-" or rule.operands == "names"]
    so_far = replace(so_far, paths=so_far.paths + [word.text for word in named], files=files)
    if rule.operands == "names":
        return so_far
    skips = sorted({skip for word in named for skip in screen(word.text, cwd, descends, rule.skip)})
    prefix = rule.skip[0] if rule.skip else ""
    skipped = tuple(skip.removeprefix(prefix) for skip in skips if skip.startswith(prefix))
    opened = [Opened(word, descends, skipped) for word in named]
    return replace(so_far, words=list(map(Word.quoted, skips)), opened=so_far.opened + opened)


def _unlisted_verb(label: str, rule: Rule, name: str, allowed: Iterable[str]) -> Refused:
    remedy = rule.instead.get(name, f"Put one of these after `{label}`: {' '.join(allowed)}")
    return Refused(f"`{label} {name}` is not allowed in a read. {remedy}")
