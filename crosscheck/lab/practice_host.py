"""A practice host: a folder with a simulated engine in it, behind a real SSH server."""

import asyncio
import shlex
import shutil
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from crosscheck.bot import config
from crosscheck.bot.errors import Problem
from crosscheck.lab.confinement import Confinement
from crosscheck.lab.faults.fault import Scene
from crosscheck.lab.practice_ssh import Shell, serving

HOST = "gpu1"
SERVICE = "kimi"
ENGINE_SOURCE = Path(__file__).with_name("sglang")
_START_SECONDS = 30


@dataclass(frozen=True)
class PracticeHost:
    folder: Path
    config: config.Config
    """Names this host and its service, and keeps state beside them."""

    @property
    def launch_script(self) -> Path:
        return self.folder / "launch.sh"

    @property
    def scene(self) -> Scene:
        return Scene(HOST, SERVICE, "launch.sh", "site-packages/sglang")

    @property
    def log(self) -> Path:
        return self.folder / "server.log"


@asynccontextmanager
async def practice_host(scratch: Path, flags: Sequence[str]) -> AsyncIterator[PracticeHost]:
    """Set one up in an empty folder, with the engine running on these flags."""
    folder, port = scratch.resolve() / HOST, _free_port()
    shutil.copytree(ENGINE_SOURCE, folder / "site-packages/sglang", ignore=shutil.ignore_patterns("__pycache__"))
    command = " \\\n    ".join(
        [f"exec {shlex.quote(sys.executable)} -BS -m sglang.launch_server", f"--port {port}", *flags]
    )
    (folder / "launch.sh").write_text(f"#!/bin/sh\nexport PYTHONPATH=site-packages\n{command}\n")
    script = config.Script(
        path=str(folder / "launch.sh"),
        start="sh launch.sh >>server.log 2>&1 & echo $! >server.pid",
        stop='kill "$(cat server.pid)"',
        pid="cat server.pid",
    )
    url, shell = f"http://127.0.0.1:{port}", Shell(folder)
    service = config.Service(hosts=(HOST,), script=script, log=str(folder / "server.log"), url=url, ready_timeout=30)
    async with serving(HOST, scratch / "ssh", shell, Confinement(folder, script, url)) as ssh_config:
        host = PracticeHost(
            folder,
            config.Config(
                state_dir=scratch / "state",
                ssh_config=ssh_config,
                hosts={HOST: config.Host(ssh=HOST)},
                services={SERVICE: service},
            ),
        )
        async with shell.running(script.start.encode()) as start:
            await start.wait()
        await _until_ready(host)
        yield host


async def _until_ready(host: PracticeHost) -> None:
    for _ in range(_START_SECONDS * 20):
        if host.log.exists() and "ready to roll" in host.log.read_text():
            return
        await asyncio.sleep(0.05)
    raise Problem(f"The simulated engine did not start:\n{host.log.read_text()}")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
