"""What the practice host agrees to run. It is someone's own machine, so it trusts nothing that it is sent."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path, PurePosixPath

from crosscheck.bot import config, shell
from crosscheck.bot.errors import Refused
from crosscheck.bot.fixes.change import CHANGE
from crosscheck.bot.hosts import guard
from crosscheck.bot.hosts.guard.script import origin
from crosscheck.bot.hosts.guard.script import script as guard_script
from crosscheck.bot.hosts.routines import FETCH, PROCESS, READ

_PROGRAMS = "cat cd cut date diff du echo find grep head ls pwd sed sort stat tail tr uname uniq wc"
_LAUNCHER = "-m sglang.launch_server"


@dataclass(frozen=True)
class Confinement:
    folder: Path
    script: config.Script
    url: str

    def admit(self, received: bytes) -> bytes:
        """The script to run for this one. Raises Refused unless it is one of the bot's routines, kept in bounds."""
        match READ.arguments(received), FETCH.arguments(received), PROCESS.arguments(received):
            case [seconds, command], _, _ if seconds.isdecimal():
                return READ.script(seconds, self._read(command))
            case _, [path], _:
                self._inside(path, self.folder)
            case _, _, [self.script.pid]:
                pass
            case _:
                self._change(CHANGE.arguments(received))
        return received

    def _read(self, command: str) -> str:
        """What runs is built afresh from the line that the sender's script names."""
        line, errors_apart = origin(command)
        read = guard.judge(line)
        folders = {self.folder}
        for program in read.programs:
            if program.name not in _PROGRAMS.split():
                raise Refused(
                    f"The practice host has no {program.name}, and shows no processes or devices. "
                    f"It runs only: {_PROGRAMS}."
                )
            if program.is_jailed:
                raise Refused("The practice host runs no scripts. Use `grep`, `cut` or `sed -n 'N,Mp'`.")
            reached = {self._inside(path, folder) for path in program.paths for folder in folders}
            folders |= reached if program.name == "cd" else set()
        return guard_script(read, errors_apart=errors_apart)

    def _inside(self, path: str, start: Path) -> Path:
        # With no step upwards, not even through a glob, only a link can lead a relative path outside.
        climbs = any(part.startswith((".", "[")) and fnmatch("..", part) for part in PurePosixPath(path).parts)
        names = chain([path], glob.iglob(path, root_dir=start))  # noqa: PTH207 (Path.glob takes no absolute pattern)
        if climbs or not all((start / name).resolve().is_relative_to(self.folder) for name in names):
            raise Refused(f"The practice host refuses paths outside its folder, {self.folder}.")
        return (start / path).resolve()

    def _change(self, arguments: list[str] | None) -> None:
        script = self.script
        names, call = (arguments[:2], arguments[2:]) if arguments else ([], [])
        match call if all(re.fullmatch(r"\w[\w-]*", name) for name in names) else None:
            case ["look"] | ["decide", "keep" | "undo"]:
                return
            case ["begin", script.pid, script.stop, script.start, health, seconds, *edit] if (
                health in ("", f"{self.url}/health") and seconds.isdecimal() and (not edit or self._edits_flags(edit))
            ):
                return
        raise Refused("The practice host refuses free-form commands.")

    def _edits_flags(self, edit: list[str]) -> bool:
        match edit:
            case [self.script.path, before, after] if after.startswith(head := before.partition(_LAUNCHER)[0]):
                statements = shell.parse(f"engine {after.removeprefix(head)}".encode()).children
                return (
                    after.startswith(f"{head}{_LAUNCHER} ")
                    and [statement.type for statement in statements] == ["command"]
                    and all(shell.literal(word) is not None for word in statements[0].children)
                )
        return False
