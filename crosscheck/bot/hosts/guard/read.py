"""Judges a whole command line, and rebuilds it from what was judged."""

from dataclasses import dataclass, replace

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.parse import Command, commands
from crosscheck.bot.hosts.guard.places import Folders, resolve
from crosscheck.bot.hosts.guard.program import Program, Scope, judge_command
from crosscheck.bot.hosts.guard.rules import rules
from crosscheck.bot.hosts.guard.words import HOME

MAX_CHARACTERS = 10_000
MAX_FOLDERS = 32


@dataclass(frozen=True)
class Pipeline:
    joiner: str
    """What ties it to the one before: `&&`, `||` or `;`. The first one's is ignored."""
    programs: tuple[Program, ...]


@dataclass(frozen=True)
class Read:
    pipelines: tuple[Pipeline, ...]

    @property
    def programs(self) -> tuple[Program, ...]:
        return tuple(program for pipeline in self.pipelines for program in pipeline.programs)

    @property
    def shell(self) -> str:
        """The line as it was judged, in POSIX sh. What runs is this with the host's own checks added."""
        parts = [(each.joiner, " | ".join(program.shell for program in each.programs)) for each in self.pipelines]
        return " ".join([word for part in parts for word in part][1:])


def judge(text: str, scope: Scope | None = None) -> Read:
    """The read that `text` asks for. Raises `Refused` unless every part of it is known only to read."""
    try:
        return _judge(text, scope or Scope())
    except Refused as refusal:
        raise Refused(str(refusal).replace(HOME, "~")) from None


def _judge(text: str, scope: Scope) -> Read:
    _refuse_long(text)
    pipelines = []
    # Where the shell could be if what has run so far succeeded, and if it failed.
    passed = failed = frozenset(rules().places.homes)
    for line in _pipelines(commands(text)):
        joiner = line[0].joiner
        cwd = {"&&": passed, "||": failed, ";": passed | failed}[joiner]
        programs = _masked_once([program for command in line for program in judge_command(command, cwd, scope)])
        passed = _after(programs, cwd) | (passed if joiner == "||" else frozenset())
        failed = cwd | (failed if joiner == "&&" else frozenset())
        pipelines.append(Pipeline(joiner, programs))
    read = Read(tuple(pipelines))
    _refuse_long(read.shell)
    return read


def _pipelines(line: list[Command]) -> list[list[Command]]:
    starts = [index for index, command in enumerate(line) if command.joiner != "|"]
    return [line[start:end] for start, end in zip(starts, [*starts[1:], len(line)], strict=True)]


def _masked_once(programs: list[Program]) -> tuple[Program, ...]:
    """What one filter hands to the next is already masked, so `sort | uniq -c | sort` needs one cut, not three."""
    return tuple(
        replace(program, filter=None) if before and before.filter and not program.is_jailed else program
        for before, program in zip([None, *programs], programs, strict=False)
    )


def _after(programs: tuple[Program, ...], cwd: Folders) -> Folders:
    """Where the shell could be once the pipeline has succeeded."""
    if all(program.name != "cd" for program in programs):
        return cwd
    if len(programs) > 1:
        raise Refused("`cd` in a pipeline moves only some shells. Write `cd FOLDER && COMMAND`.")
    moved = resolve(programs[0].paths[0], cwd)
    if len(moved) > MAX_FOLDERS:
        raise Refused("There are too many `cd` commands to follow. Use absolute paths.")
    return moved


def _refuse_long(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The command is over {MAX_CHARACTERS} characters once quoted. Split it into several reads.")
