"""The first look at a service, by rules, with no model."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable

from crosscheck.bot.errors import Problem
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.hosts.host import Output
from crosscheck.bot.hosts.ssh import Unreachable
from crosscheck.bot.services.engines import ENGINES
from crosscheck.bot.services.instance import Instance
from crosscheck.bot.tasks import running, together
from crosscheck.bot.triage.findings import Finding, Keep, Level, Triage

_LOG_LINES = 2000
_SHOWN_LINES = 6
_LINE_LENGTH = 300
_NOTABLE = [re.compile(pattern) for pattern in ENGINES.notable]


async def triage(
    fleet: Fleet,
    services: Iterable[str],
    keep: Keep,
    early: Callable[[list[Triage]], Awaitable[None]] | None = None,
) -> list[Triage]:
    instances = [instance for service in services for instance in fleet.instances(service)]
    async with running(_triage(fleet, instance, keep) for instance in instances) as tasks:
        if early and tasks and (await asyncio.wait(tasks, timeout=1.5))[1]:
            blanks = [Triage(service=each.name, host=each.host.name, pending=True) for each in instances]
            await early([task.result() if task.done() else blank for task, blank in zip(tasks, blanks, strict=True)])
        return await asyncio.gather(*tasks)


async def _triage(fleet: Fleet, instance: Instance, keep: Keep) -> Triage:
    try:
        await fleet.learn_secrets(instance.host.name, afresh=True)
        parts = await together(look(instance, keep) for look in (_process, _health, _logs))
    except Unreachable as why:
        return Triage(service=instance.name, host=instance.host.name, unreachable=str(why))
    findings = tuple(finding for part in parts for finding in part)
    return Triage(service=instance.name, host=instance.host.name, findings=findings)


async def _process(instance: Instance, keep: Keep) -> list[Finding]:
    try:
        status = await instance.status()
    except Unreachable:
        raise
    except Problem as why:
        return [Finding(topic="Service", level="not checked", text=str(why))]
    seen = f"{status.words}\n{status.command}"
    evidence = await keep(Output(instance.host.name, f"state and command line of {instance.name}", seen, 0, "read"))
    state = Finding(topic="Service", level="fine" if status.up else "bad", text=status.words, evidence=evidence)
    launch = Finding(topic="Launch", level="fine", lines=(status.command,), evidence=evidence)
    return [state, launch] if status.command else [state]


async def _health(instance: Instance, keep: Keep) -> list[Finding]:
    try:
        output = await instance.health()
    except Unreachable as why:
        return [Finding(topic="Health", level="not checked", text=str(why))]
    if output is None:
        return [Finding(topic="Health", level="not checked", text="the config gives no url")]
    level: Level = "fine" if output.status == 200 else "bad"
    return [Finding(topic="Health", level=level, text=output.ending, evidence=await keep(output))]


async def _logs(instance: Instance, keep: Keep) -> list[Finding]:
    output = await instance.logs(_LOG_LINES)
    if output is None:
        return [Finding(topic="Logs", level="not checked", text="the config gives no log")]
    if output.status or not output.text.strip():
        why = output.text.strip()[:_LINE_LENGTH] or "the log is empty, or hidden from this account"
        return [Finding(topic="Logs", level="not checked", text=why)]
    lines = output.text.splitlines()
    notable = notable_lines(lines)
    span = f"the last {len(lines)} lines" if output.status == 0 else f"{len(lines)} lines ({output.ending})"
    return [
        Finding(
            topic="Logs",
            level="notable" if notable else "fine",
            text=f"{'notable' if notable else 'nothing notable'} in {span}",
            lines=notable,
            evidence=await keep(output),
        )
    ]


def notable_lines(lines: Iterable[str]) -> tuple[str, ...]:
    """The gravest lines, latest first. Those that differ only in their numbers count as one."""
    counts: Counter[str] = Counter()
    latest: dict[str, tuple[int, str]] = {}
    for position, line in enumerate(lines):
        shape = re.sub(r'(?<!" )\d+', "", line[:_LINE_LENGTH])  # An HTTP status keeps its first digit.
        counts[shape] += 1
        latest[shape] = (position, line[:_LINE_LENGTH])
    ranked = []
    for shape, (position, line) in latest.items():
        if grades := [grade for grade, pattern in enumerate(_NOTABLE) if pattern.search(line.lower())]:
            ranked.append((grades[0], -position, line if counts[shape] == 1 else f"{line}  ({counts[shape]} times)"))
    return tuple(line for *_, line in sorted(ranked)[:_SHOWN_LINES])
