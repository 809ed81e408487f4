"""The first look at a host's NVIDIA cards."""

from collections.abc import Sequence

from crosscheck.bot.hosts.host import Host
from crosscheck.bot.services.instance import Instance
from crosscheck.bot.triage.findings import Finding, Keep


async def look(host: Host, instances: Sequence[Instance], keep: Keep) -> list[Finding]:
    output = await host.read("nvidia-smi -L", timeout=5)
    if output.status != 0:
        return [Finding(topic="GPUs", level="not checked", text=f"{output.command} did not run ({output.ending})")]
    return [Finding(topic="GPUs", level="not checked", text="read but not judged", evidence=await keep(output))]
