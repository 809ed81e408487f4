"""Judges one command of a line: its prefixes, its program and its arguments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.arguments import Arguments, judge_arguments
from crosscheck.bot.hosts.guard.filters import as_filter, split_off_files
from crosscheck.bot.hosts.guard.parse import Command
from crosscheck.bot.hosts.guard.places import Folders, Opened, refuse_climbing_glob, screen
from crosscheck.bot.hosts.guard.requests import Request, as_request
from crosscheck.bot.hosts.guard.rewrites import rewritten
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
    folder: str = ""
    """The system folder that it was named by, with its last slash."""
    subcommand: str = ""
    stands_in: bool = field(default=False, compare=False)
    """Whether it reads the files that were given to the filter after it."""

    @property
    def is_jailed(self) -> bool:
        return bool(self.filter and self.filter.jailed)

    @property
    def shell(self) -> str:
        return " ".join([*self.environment, Word.quoted(self.folder + self.name).shell, *self.tail])


def judge_command(command: Command, cwd: Folders, scope: Scope) -> list[Program]:
    """One program, or several where it is rewritten or a filter's input has to be read for it."""
    environment, words = _without_prefixes(command.words)
    command = replace(command, words=words)
    if stages := rewritten(command):
        return [program for stage in stages for program in judge_command(stage, cwd, scope)]
    name, rule = _rule(words[0].text, scope)
    arguments = judge_arguments(name, rule, words[1:], cwd)
    spec = as_filter(name, rule, arguments)
    halves = split_off_files(name, spec, arguments, command) if spec else None
    if not halves:
        return [_program(command, environment, arguments, spec, cwd, scope)]
    source, rest = (
        _program(half, environment, _arguments(half, cwd, scope), fed, cwd, scope)
        for half, fed in zip(halves, (None, spec), strict=True)
    )
    return [replace(source, stands_in=True), rest]


def _arguments(command: Command, cwd: Folders, scope: Scope) -> Arguments:
    return judge_arguments(*_rule(command.words[0].text, scope), command.words[1:], cwd)


def _program(
    command: Command,
    environment: tuple[str, ...],
    arguments: Arguments,
    spec: Filter | None,
    cwd: Folders,
    scope: Scope,
) -> Program:
    folder, slash, name = command.words[0].text.rpartition("/")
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
    repository = _repository(name, arguments)
    return Program(
        name, words, paths, environment, tail, spec, request, repository, opened, folder + slash, arguments.subcommand
    )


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


def _rule(written: str, scope: Scope) -> tuple[str, Rule]:
    """The program's bare name, and its rule."""
    programs = scope.programs or rules().programs
    folder, slash, name = written.rpartition("/")
    if re.match(r"\w+\+?=", written):
        raise Refused("An assignment is not allowed in a read, but for a locale, TZ or COLUMNS before a program.")
    if slash and (name == "cd" or not rules().prefixes.folders.fullmatch(folder)):
        raise Refused(f"`{written}` is not in a system folder, so it could be any program. {_by_path(folder, name)}")
    if name in programs:
        return name, programs[name]
    similar = "".join(f" Did you mean `{other}`?" for other in get_close_matches(name, programs, n=1, cutoff=0.8))
    unknown = (
        f"No rule says which of its forms only read.{similar} "
        "Read its files, logs or /proc entries, or ask a person to run it or to add it to `read_rules`."
    )
    raise Refused(f"`{name}` is not allowed in a read. {rules().instead.get(name, unknown)}")


def _by_path(folder: str, name: str) -> str:
    if re.fullmatch(r"(pip|python)[0-9.]*", name):
        return (
            f"`{folder}/pip list`, `freeze` and `show NAME` work, with no options: they read the packages' metadata. "
            "For a script, pipe into `python3 -c`."
        )
    return f"Use `{name}` if it is on the PATH." if name in rules().programs else "If it is a script, `cat` it."


def _opened(name: str, arguments: Arguments) -> list[Opened]:
    # git goes through folders, tracked or not, only when it is given two to compare.
    if name == "git" and len(arguments.files) != 2 and not any(word.is_glob for word in arguments.files):
        return [replace(each, descends=False) for each in arguments.opened]
    return arguments.opened


def _repository(name: str, arguments: Arguments) -> str | None:
    return arguments.base or "." if name == "git" and arguments.subcommand not in _GIT_WITHOUT_WORKING_FILES else None
