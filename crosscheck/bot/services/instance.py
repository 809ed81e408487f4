"""One service on one host."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from crosscheck.bot import config
from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.host import Host, Output
from crosscheck.bot.hosts.routines import PROCESS
from crosscheck.bot.services.engines import ENGINES, Engine
from crosscheck.bot.services.kind import Kind, Launch, Supervision
from crosscheck.bot.services.script import Script
from crosscheck.bot.services.systemd import Systemd
from crosscheck.bot.services.vitals import Vitals

_API_KEY = re.compile(r"(?:--api[-_]key[=\0]|\b(?:VLLM|LLAMA)_API_KEY=)([!-~]+)")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d")


@dataclass(frozen=True)
class Status:
    up: bool
    words: str
    pid: int | None
    """The latest main process, which may have ended."""
    command: str
    """The running process's command line, masked. Empty if none runs."""
    environment: tuple[str, ...] | None = None
    """The running process's variables that matter, masked. None if they cannot be read."""
    vitals: Vitals | None = None
    supervision: Supervision | None = None


class Instance:
    def __init__(self, name: str, service: config.Service, host: Host) -> None:
        self.name = name
        self.service = service
        self.host = host
        self.kind: Kind = Script(service.script) if service.script else Systemd(service.unit or "")
        self.engine: Engine | None = None
        """Known once its command line has been seen."""
        self.latest: Status | None = None
        """What `status` last gave, unless it has failed or been asked again since."""
        self._api_key: str | None = None

    def __str__(self) -> str:
        return f"{self.name} on {self.host.name}"

    async def status(self) -> Status:
        """How the service stands. Looking also teaches the masker the secrets that its process holds."""
        self.latest = None
        supervision = await self.kind.supervision(self.host)
        result = await self.host.connection.run(PROCESS, self.kind.controls.pid)
        pid, signs, arguments, environment = [*result.output.decode(errors="replace").split("\036", 3), "", "", ""][:4]
        self.host.masker.learn(f"{arguments}\n{environment}")
        if key := _API_KEY.search(f"{arguments}\n{environment}"):
            self._api_key = key[1]
        up = supervision.up if supervision else bool(arguments)
        words = supervision.words if supervision else f"running as process {pid}" if up else "not running"
        status = Status(up, words, int(pid) if pid.isdecimal() else None, "", supervision=supervision)
        if up and arguments:
            command = self.host.plain(self.host.masker.mask(arguments).rstrip("\0").replace("\0", " ").encode())
            status = replace(status, command=command, environment=self._shown(environment), vitals=Vitals.parse(signs))
            self.engine = next((engine for engine in ENGINES.known if engine.command.search(command)), None)
        self.latest = status
        return status

    def _shown(self, environment: str) -> tuple[str, ...] | None:
        variables = sorted(filter(ENGINES.environment.match, environment.split("\0")))
        return tuple(self.host.plain(variable.encode()) for variable in variables) if environment else None

    async def launch(self) -> Launch:
        launch = await self.kind.launch(self.host)
        self.host.masker.learn(launch.file.content.decode(errors="replace"))
        return launch

    def url(self, path: str) -> str:
        if not self.service.url:
            raise Refused(f"{self.name} has no `url` in the config, so it cannot be sent a request.")
        return self.service.url + path

    async def request(self, path: str, body: Mapping[str, object] | None = None, *, timeout: float) -> Output:
        """Ask the service, with the key that its own launch settings give it."""
        return await self.host.request(self.url(path), body, api_key=self._api_key, timeout=timeout)

    @property
    def health_path(self) -> str:
        return self.engine.health if self.engine else "/health"

    async def health(self) -> Output | None:
        # SGLang takes up to 20 s to admit that it is unwell.
        return await self.request(self.health_path, timeout=25) if self.service.url else None

    async def logs(self, lines: int) -> Output | None:
        command = self._log_command(lines)
        return await self.host.read(command) if command else None

    async def last_load_seconds(self) -> int | None:
        """How long the model took to load last time, if the log still tells."""
        if not (command := self._log_command(200_000)):
            return None
        pattern = shlex.quote(f"{ENGINES.load_begins}|{ENGINES.load_ends}")
        output = await self.host.read(f"{command} | grep -E {pattern} | tail -n 12", timeout=5)
        began, seconds = None, None
        for line in output.text.splitlines():
            with suppress(ValueError):
                time = datetime.fromisoformat("".join(_TIMESTAMP.findall(line)[:1]))
                if re.search(ENGINES.load_begins, line):
                    began = time
                elif began:
                    seconds = int((time - began).total_seconds())
        return seconds

    def _log_command(self, lines: int) -> str | None:
        if self.service.log:
            return f"tail -n {lines} {shlex.quote(self.service.log)}"
        return self.kind.log_command and f"{self.kind.log_command} {lines}"
