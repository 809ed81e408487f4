"""Triage against real systemd and OpenSSH. Run as root: python -m benchmarks.triage

The hosts are separate connections to one container, so all their work falls on this machine's cores.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from benchmarks.speed import RUNS, show
from crosscheck.bot import config
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.triage.first_look import triage
from crosscheck.lab.practice_host import ENGINE_SOURCE
from tests.standins.systemd_host import boot

FLAGS = "--model-path m --enable-metrics --tool-call-parser kimi_k2 --reasoning-parser kimi_k2"


async def unstored(output):
    return None


async def timed(fleet):
    """Seconds to the first results, seconds to the last, and the bot's own processor time."""
    began, own, marks = time.monotonic(), time.process_time(), []

    async def mark(results):
        marks.append(time.monotonic() - began)

    await mark(await triage(fleet, ["kimi"], unstored, mark))
    return marks[0], marks[-1], time.process_time() - own


async def main(host):
    for count in (1, 8, 64):
        names = [f"gpu{number}" for number in range(count)]
        settings = config.Config(
            ssh_config=host.ssh_config,
            hosts=dict.fromkeys(names, config.Host(ssh="gpu1")),
            services={"kimi": config.Service(hosts=names, unit="kimi", url="http://127.0.0.1:30000")},
        )
        async with aclosing(Fleet(settings)) as fleet:
            await fleet.greet(["kimi"])
            first, last, own = map(statistics.median, zip(*[await timed(fleet) for _ in range(RUNS)], strict=True))
        show(
            f"Triage, hosts: {count}",
            f"posted in {first:.1f} s, complete in {last:.1f} s ({own:.1f} s of the bot's CPU)",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, boot(Path(scratch)) as host:
        host.put(ENGINE_SOURCE, "/srv/kimi/sglang")
        host.write(
            "/etc/systemd/system/kimi.service",
            f"[Service]\nWorkingDirectory=/srv/kimi\nExecStart=/usr/bin/python3 -m sglang.launch_server {FLAGS}\n",
        )
        host.run("systemctl start kimi; curl -fs --retry 30 --retry-connrefused http://127.0.0.1:30000/health")
        asyncio.run(main(host))
