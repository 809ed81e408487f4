"""Surveys the host, and judges its memory, its kernel's log and what the other checks find."""

import re
from collections.abc import Iterator, Sequence

from crosscheck.bot.hosts.host import Host
from crosscheck.bot.tasks import together
from crosscheck.bot.triage import kernel_log
from crosscheck.bot.triage.ages import DAY, HOUR
from crosscheck.bot.triage.faults import Fault, Gap, Gravity, findings, listed, size, unchecked
from crosscheck.bot.triage.findings import Finding, Keep
from crosscheck.bot.triage.kernel_log import Entry
from crosscheck.bot.triage.machine import disks, ports
from crosscheck.bot.triage.ownership import Owner
from crosscheck.bot.triage.survey import Part, Survey, survey

_GIB = 2**20
_ENGINE = re.compile(r"\((sglang|VLLM::|vllm|llama-server|ollama)")

# What the kernel says (in a syntax that grep -E shares), what that means, and what to do. The first match counts.
_SIGNS = {
    r"Memory cgroup out of memory: Killed process [0-9]+ \((.*)\) total-vm": (
        "The kernel killed {} at a cgroup's memory limit",
        "raise the unit's or container's limit, or use less memory",
    ),
    r"Killed process [0-9]+ \((.*)\) total-vm": (
        "The kernel killed {} because the host ran out of memory",
        "find what grew, or use less host memory",
    ),
    r"task (.*):[0-9]+ blocked for more than": (
        "The kernel reported {} as hung",
        "look for a stuck disk, network mount or GPU driver",
    ),
    r"soft lockup - CPU#[0-9]+ stuck for [0-9]+s! \[(.*):[0-9]+\]": (
        "A CPU locked up running {}",
        "read the stack trace in the kernel log",
    ),
    r"\(([a-z0-9-]+)\): (Remounting filesystem read-only|.*Shutting down filesystem)": (
        "The kernel stopped writes to {}",
        "check the disk before remounting",
    ),
}


async def look(host: Host, owners: Sequence[Owner], keep: Keep) -> list[Finding]:
    wanted = [str(ports.port(each.url)) for each in owners if each.url]
    arguments = ("|".join(_SIGNS), disks.RANKS, *dict.fromkeys(wanted))
    surveys = (
        survey(host, keep, "disks", shown_as="df and read-only mounts", timeout=5),
        survey(host, keep, "machine", *arguments, shown_as="memory, /dev/shm, listeners and kernel log", timeout=5),
    )
    mounts, rest = await together(surveys)
    return judge(mounts | rest, owners)


def judge(seen: Survey, owners: Sequence[Owner]) -> list[Finding]:
    if seen.refused:
        return unchecked("Host", [Gap("the host", "this host does not show its disks or processes")])
    faults = [
        *filter(None, (ports.conflict(seen["listeners"], each, owners) for each in owners)),
        *disks.faults(seen),
        *disks.shared_memory(seen["shared memory"], [each.name for each in owners if each.up is False]),
        *_low_memory(seen["memory"]),
        *_logged(list(kernel_log.entries(seen)), owners),
    ]
    calm = _calm(seen) if all(fault.service for fault in faults) else []
    return [*findings("Host", faults), *calm, *unchecked("Host", _gaps(seen, owners))]


def _memory(part: Part) -> tuple[int, int] | None:
    """Available and total, in KiB."""
    kib = dict(re.findall(r"^(\w+): +(\d+)", part.text, re.MULTILINE))
    return (int(kib["MemAvailable"]), int(kib["MemTotal"])) if {"MemAvailable", "MemTotal"} <= kib.keys() else None


def _low_memory(part: Part) -> Iterator[Fault]:
    available, total = _memory(part) or (0, 0)
    if available < min(total * 0.05, 16 * _GIB):
        level: Gravity = "bad" if available < min(total * 0.02, 4 * _GIB) else "notable"
        what = f"Only {size(available)} of {size(total)} of memory is available"
        yield Fault(level, what, "find what grew, before the kernel kills something", part.evidence)


def _logged(log: Sequence[Entry], owners: Sequence[Owner]) -> Iterator[Fault]:
    unclaimed = [entry for entry in reversed(log) if entry.age <= DAY]
    for pattern, (what, action) in _SIGNS.items():
        hits = {entry: found[1] for entry in unclaimed if (found := re.search(pattern, entry.text))}
        unclaimed = [entry for entry in unclaimed if entry not in hits]
        if hits:
            grave = [entry for entry in hits if _strikes_a_service(entry, owners)]
            lead = (grave or list(hits))[0]
            words = what.format(listed([hits[lead], *hits.values()]))
            words += f" ({len(hits)} times in 24 h)" if len(hits) > 1 else ""
            words += "" if lead.this_boot else " before the last reboot"
            yield Fault("bad" if grave else "notable", words, action, lead.evidence, age=lead.age, lines=(lead.text,))


def _strikes_a_service(entry: Entry, owners: Sequence[Owner]) -> bool:
    if not entry.this_boot:
        return False
    by_id = any(f"Killed process {pid} " in entry.text for each in owners for pid in (each.pid, each.engine_pid))
    return by_id or (entry.age <= HOUR and bool(_ENGINE.search(entry.text)))


def _gaps(seen: Survey, owners: Sequence[Owner]) -> Iterator[Gap]:
    read = {
        "disk space": disks.usages(seen["space"]),
        "inodes": seen["inodes"].ok or disks.usages(seen["inodes"]),
        "read-only disks": seen["read only"].ok and seen["meant writable"].ok,
        "/dev/shm": seen["shared memory"].ok,
        "memory": _memory(seen["memory"]),
    }
    if unread := [name for name, reading in read.items() if not reading]:
        yield Gap(listed(unread, most=len(read)), "could not be read")
    for each in owners:
        if why := ports.why_unseen(seen["listeners"], each):
            yield Gap("port conflicts", why, each.name)
    if why := kernel_log.why_unread(seen):
        yield Gap("OOM kills and hung tasks", why)


def _calm(seen: Survey) -> list[Finding]:
    words = []
    if disks.usages(seen["space"]):
        words.append("disks have room")
    if memory := _memory(seen["memory"]):
        words.append(f"{size(memory[0])} of memory available")
    if seen["this boot"].ok:
        words.append("no OOM kill in 24 h")
    evidence = seen["memory"].evidence
    return [Finding(topic="Host", level="fine", text=", ".join(words), evidence=evidence)] if words else []
