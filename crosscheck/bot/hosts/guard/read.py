"""Judges a whole command line, and rebuilds it from what was judged."""

from dataclasses import dataclass

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.arguments import judge_arguments
from crosscheck.bot.hosts.guard.parse import Command, commands
from crosscheck.bot.hosts.guard.places import Folders, refuse_climbing_glob, resolve, screen
from crosscheck.bot.hosts.guard.rules import Rule, rules

MAX_CHARACTERS = 10_000
MAX_FOLDERS = 32


@dataclass(frozen=True)
class Program:
    name: str
    words: tuple[str, ...]
    """Its arguments as they will run, forced ones included, after quote removal."""
    paths: tuple[str, ...]
    """Each file or folder that it is told to open. Globs are unexpanded; an earlier `cd` is not applied."""


@dataclass(frozen=True)
class Read:
    shell: str
    """POSIX sh, to be run by `sh -c` with /dev/null as its input."""
    programs: tuple[Program, ...]


def judge(text: str) -> Read:
    """The read that `text` asks for. Raises `Refused` unless every part of it is known only to read."""
    _refuse_long(text)
    line = commands(text)
    programs, rebuilt = [], []
    # Where the shell could be if what has run so far succeeded, and if it failed.
    passed = failed = frozenset(rules().places.homes)
    for command, following in zip(line, [*line[1:], Command(";")], strict=True):
        if command.joiner != "|":
            cwd = {"&&": passed, "||": failed, ";": passed | failed}[command.joiner]
            passed = passed if command.joiner == "||" else frozenset()
            failed = failed if command.joiner == "&&" else frozenset()
        program, shell = _judge_command(command, cwd)
        passed |= _after(program, cwd, piped="|" in (command.joiner, following.joiner))
        failed |= cwd
        programs.append(program)
        rebuilt += [command.joiner, shell]
    read = Read(" ".join(rebuilt[1:]), tuple(programs))
    _refuse_long(read.shell)
    return read


def _judge_command(command: Command, cwd: Folders) -> tuple[Program, str]:
    name, *given = command.words
    arguments = judge_arguments(name.text, _rule(name.text), given, cwd)
    inputs = [word.text for word in command.inputs]
    paths = tuple(dict.fromkeys(arguments.paths + inputs))
    for path in paths:
        refuse_climbing_glob(path)
    for path in inputs:
        screen(path, cwd)
    shell = [word.shell for word in (name.as_text(), *arguments.words)]
    shell += [f"< {word.shell}" for word in command.inputs] + command.outputs
    return Program(name.text, tuple(word.text for word in arguments.words), paths), " ".join(shell)


def _rule(name: str) -> Rule:
    known = rules()
    if name in known.programs:
        return known.programs[name]
    if "/" in name:
        raise Refused(f"`{name}` is given by path, so it could be any program. Use a bare name, such as `ls`.")
    remedy = known.instead.get(name, f"Allowed programs: {' '.join(sorted(known.programs))}")
    raise Refused(f"`{name}` is not allowed in a read. {remedy}")


def _after(program: Program, cwd: Folders, *, piped: bool) -> Folders:
    """Where the shell could be once the program has succeeded."""
    if program.name != "cd":
        return cwd
    if piped:
        raise Refused("`cd` in a pipeline moves only some shells. Write `cd FOLDER && COMMAND`.")
    moved = resolve(program.paths[0], cwd)
    if len(moved) > MAX_FOLDERS:
        raise Refused("There are too many `cd` commands to follow. Use absolute paths.")
    return moved


def _refuse_long(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The command is over {MAX_CHARACTERS} characters once quoted. Split it into several reads.")
