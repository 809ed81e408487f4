"""Judges one command of a line: its prefixes, its program and its arguments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.arguments import Arguments, judge_arguments
from crosscheck.bot.hosts.guard.filters import as_filter, split_off_files
from crosscheck.bot.hosts.guard.parse import Command
from crosscheck.bot.hosts.guard.places import Folders, Opened, refuse_climbing_glob, screen
from crosscheck.bot.hosts.guard.requests import Request, as_request
from crosscheck.bot.hosts.guard.rules import Filter, Programs, Rule, rules
from crosscheck.bot.hosts.guard.words import Word

_GIT_WITHOUT_WORKING_FILES = frozenset(
    {"", "log", "show", "shortlog", "reflog", "rev-parse", "rev-list", "branch", "tag", "remote", "config", "ls-tree"}
)


@dataclass(frozen=True)
class Scope:
    """What a config adds to the rules, for one host."""

    programs: Programs | None = None
    urls: Mapping[str, str] = field(default_factory=dict)
    """Where its services answer, by name."""
    routes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Program:
    name: str
    words: tuple[str, ...]
    """Its arguments as they will run, forced ones included, after quote removal."""
    paths: tuple[str, ...]
    """Each file or folder that it is told to open. Globs are unexpanded; an earlier `cd` is not applied."""
    environment: tuple[str, ...]
    tail: tuple[str, ...]
    """Its arguments and redirections, as shell."""
    filter: Filter | None
    request: Request | None
    repository: str | None
    """Where git will read working files, which the repository's config can send through a program."""
    opened: tuple[Opened, ...] = field(compare=False)
    stands_in: bool = field(default=False, compare=False)
    """Whether it reads the files that were given to the filter after it."""

    @property
    def shell(self) -> str:
        return " ".join([*self.environment, Word.quoted(self.name).shell, *self.tail])


def judge_command(command: Command, cwd: Folders, scope: Scope) -> list[Program]:
    """One program, or two where a filter is given files: one to read them, and the filter."""
    environment, (first, *given) = _without_prefixes(command.words)
    name = first.text
    rule = _rule(name, scope)
    arguments = judge_arguments(name, rule, given, cwd)
    spec = as_filter(name, rule, arguments)
    if spec and (halves := split_off_files(name, spec, arguments, command)):
        source, rest = (replace(half, words=[*map(Word.quoted, environment), *half.words]) for half in halves)
        return [replace(judge_command(source, cwd, scope)[0], stands_in=True), *judge_command(rest, cwd, scope)]

    inputs = [word.text for word in command.inputs]
    paths = tuple(dict.fromkeys(arguments.paths + inputs))
    for path in paths:
        refuse_climbing_glob(path)
    for path in inputs:
        screen(path, cwd)
    request = as_request(arguments, command, scope.urls, scope.routes) if name == "curl" else None
    words = tuple(word.text for word in arguments.words)
    tail = (*(word.shell for word in arguments.words), *(f"< {w.shell}" for w in command.inputs), *command.outputs)
    opened = (*_opened(name, arguments), *map(Opened, command.inputs))
    return [Program(name, words, paths, environment, tail, spec, request, _repository(name, arguments), opened)]


def _without_prefixes(words: list[Word]) -> tuple[tuple[str, ...], list[Word]]:
    """The assignments to pass on, and the program with its arguments."""
    prefixes = rules().prefixes
    environment = []
    while True:
        if _is_prefix((prefixes.kept,), words):
            environment.append(words[0].text)
            words = words[1:]
        elif run := next((run for run in prefixes.dropped if _is_prefix(run, words)), None):
            words = words[len(run) :]
        else:
            return tuple(environment), words


def _is_prefix(run: tuple[re.Pattern[str], ...], words: list[Word]) -> bool:
    fits = len(words) > len(run) and all(each.fullmatch(word.text) for each, word in zip(run, words, strict=False))
    return fits and not words[len(run)].text.startswith("-")


def _rule(name: str, scope: Scope) -> Rule:
    programs = scope.programs or rules().programs
    if name in programs:
        return programs[name]
    if re.match(r"\w+\+?=", name):
        raise Refused("An assignment is not allowed in a read, but for a locale, TZ or COLUMNS before a program.")
    if "/" in name:
        raise Refused(f"`{name}` is given by path, so it could be any program. Use a bare name, such as `ls`.")
    remedy = rules().instead.get(name, f"Allowed programs: {' '.join(sorted(programs))}")
    raise Refused(f"`{name}` is not allowed in a read. {remedy}")


def _opened(name: str, arguments: Arguments) -> list[Opened]:
    # git goes through folders, tracked or not, only when it is given two to compare.
    if name == "git" and len(arguments.files) != 2 and not any(word.is_glob for word in arguments.files):
        return [replace(each, descends=False) for each in arguments.opened]
    return arguments.opened


def _repository(name: str, arguments: Arguments) -> str | None:
    return arguments.base or "." if name == "git" and arguments.subcommand not in _GIT_WITHOUT_WORKING_FILES else None
