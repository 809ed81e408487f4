"""One service on one host."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from crosscheck.bot import config
from crosscheck.bot.errors import Problem, Refused
from crosscheck.bot.hosts.host import Host, Output
from crosscheck.bot.services.engines import ENGINES, Engine
from crosscheck.bot.services.kind import Kind, Launch, Supervision
from crosscheck.bot.services.process import Process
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
    """The engine's command line, masked. Empty if no process runs."""
    environment: tuple[str, ...] | None = None
    """The engine's variables that matter, masked. None if they cannot be read."""
    vitals: Vitals | None = None
    supervision: Supervision | None = None
    engine_pid: int | None = None
    """The process that the command, environment and vitals are of: the main one, or one that a wrapper started."""


class Instance:
    def __init__(self, name: str, service: config.Service, host: Host) -> None:
        self.name = name
        self.service = service
        self.host = host
        self.kind: Kind = Script(service.script) if service.script else Systemd(service.unit or "")
        self.engine: Engine | None = None
        """Known once its command line has been seen."""
        self.latest: Status | Problem = Problem("its state has not been read")
        """What `status` last gave or raised."""
        self._api_key: str | None = None

    def __str__(self) -> str:
        return f"{self.name} on {self.host.name}"

    async def status(self) -> Status:
        """How the service stands. Looking also teaches the masker the secrets that its process holds."""
        try:
            self.latest = status = await self._status()
        except Problem as problem:
            self.latest = problem
            raise
        return status

    async def _status(self) -> Status:
        supervision = await self.kind.supervision(self.host)
        main = process = await self._process(self.kind.controls.pid)
        up = supervision.up if supervision else bool(main.arguments)
        words = supervision.words if supervision else f"running as process {main.pid}" if up else "not running"
        # The id of a main process that has ended may be another's by now.
        if not (up and main.arguments) or (supervision and not supervision.has_process):
            return Status(up, words, main.pid, "", supervision=supervision)
        if (pid := main.wrapped) and (wrapped := await self._process(f"echo {pid}")).arguments:
            process = wrapped
        command = self.host.plain(self.host.masker.mask(process.arguments).rstrip("\0").replace("\0", " ").encode())
        self.engine = ENGINES.running(command)
        environment = self._shown(process.environment)
        return Status(up, words, main.pid, command, environment, process.vitals, supervision, process.pid)

    async def _process(self, pid_command: str) -> Process:
        process = await Process.read(self.host, pid_command)
        self.host.masker.learn(process.settings)
        if key := _API_KEY.search(process.settings):
            self._api_key = key[1]
        return process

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
