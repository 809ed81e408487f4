"""Services that a shell script launches: under nohup, tmux, supervisor and the like."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from crosscheck.bot import config, shell
from crosscheck.bot.hosts.host import Host
from crosscheck.bot.services.flags import Syntax, Word
from crosscheck.bot.services.kind import Controls, Launch


def _commands(node: shell.Node) -> Iterator[list[Word]]:
    if node.type == "command":
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        yield [Word(part.start_byte, part.end_byte, shell.literal(part)) for part in parts]
    else:
        for child in node.children:
            yield from _commands(child)


SHELL = Syntax(commands=lambda source: list(_commands(shell.parse(source))), quote=shlex.quote)


@dataclass(frozen=True)
class Script:
    script: config.Script
    log_command = None

    @property
    def description(self) -> str:
        return f"launched by the script {self.script.path}"

    @property
    def controls(self) -> Controls:
        return Controls(pid=self.script.pid, stop=self.script.stop, start=self.script.start)

    async def supervision(self, host: Host) -> None:
        return None

    async def launch(self, host: Host) -> Launch:
        return Launch(await host.fetch(self.script.path), SHELL)
