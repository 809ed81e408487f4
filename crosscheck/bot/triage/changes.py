"""What changed lately around a service: packages, the driver, commits, reboots and our own fixes."""

import re
import shlex
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from pathlib import PurePosixPath

from crosscheck.bot.services.instance import Instance, Status
from crosscheck.bot.triage.findings import Finding, Keep, Level, span, why_not

_DAYS = 7
LATELY = _DAYS * 86_400
_NAMED = 3
_SCRIPT = files(__package__).joinpath("changes.sh").read_text("utf-8")
_SUBJECTS = {
    "uptime": "reboots",
    "packages": "system packages",
    "python": "Python packages",
    "commits": "commits",
    "fixes": "our own fixes",
}
_DRIVER = re.compile(r"nvidia(?!-container|-docker)|cuda-drivers|amdgpu")
_WEIGHTY = re.compile(
    r"sglang|sgl.kernel|vllm|torch|transformers|flash|triton|nccl|cuda|nvidia|linux-image|kernel|docker"
)
_PACKAGE = re.compile(r"^(\d{4}-\d\d-\d\d[ T][\d:]{8})\S* (?:SUBDEBUG )?(\w+):? ([^\s:]+)\S*(?: \S+ (\S+))?", re.M)
_DISTRIBUTION = re.compile(r"^(\d+) .*/([^/-]+)-([^/]+)\.dist-info$", re.M)
_COMMIT = re.compile(r"^(\d+) (.{1,100})", re.M)
_STEP = re.compile(r"^\./(.+)/journal:(\d+) (?:begun|ended (\w+))", re.M)
_ENDINGS: dict[str, tuple[Level, str]] = {
    "kept": ("fine", "was applied"),
    "undone": ("fine", "was undone"),
    "stuck": ("bad", "could not be undone"),
    "": ("notable", "has not ended. It began"),
}

_Changes = list[tuple[float, str]]


async def look(instance: Instance, keep: Keep) -> AsyncIterator[Finding]:
    status = instance.latest or await instance.status()
    unit, script = status.supervision, instance.service.script
    folder = unit.folder if unit else str(PurePosixPath(script.path).parent) if script else ""
    program = status.command.partition(" ")[0] or (unit.program if unit else "")
    arguments = [instance.name, str(status.pid if status.command else 0), folder, program, str(_DAYS)]
    output = await instance.host.read(
        f"set -- {shlex.join(arguments)}\n{_SCRIPT}", shown_as=f"what changed lately around {instance.name}", timeout=10
    )
    if output.status != 0:
        text = f"packages, commits, reboots and fixes: {why_not(output)}"
        yield Finding(topic="Changes", level="not checked", text=text, gist="recent changes")
        return
    evidence = await keep(output)
    for finding in judge(output.text, status):
        yield finding.model_copy(update={"evidence": evidence})


def since_start(time: float, status: Status) -> bool:
    return status.vitals is not None and time > status.vitals.started + 1


def judge(text: str, status: Status) -> Iterator[Finding]:
    parts = re.split(r"^== (\w+)\n", text, flags=re.M)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    now, zone = sections["clock"].split()
    past = _Past(int(now), status)
    uptime = re.match(r"\d+", sections["uptime"])
    booted = past.now - int(uptime[0]) if uptime else None
    distributions = [
        (float(at), f"{name} {version}") for at, name, version in _DISTRIBUTION.findall(sections["python"])
    ]
    commits = [(float(time), what) for time, what in _COMMIT.findall(sections["commits"])]
    found = [
        *past.fixes(sections["fixes"]),
        *past.packages(sections["packages"], zone, booted),
        *past.told("Python packages changed", distributions, loaded=True),
        *past.told("the checkout moved", commits, loaded=True),
        *past.told("the host booted", [(booted, "")] if booted else []),
    ]
    yield from found or [Finding(topic="Changes", level="fine", text=f"none found in the last {_DAYS} days")]
    if stack := sorted(what for _, what in distributions if what.split()[0] in ("sglang", "vllm", "torch")):
        yield Finding(topic="Engine", level="fine", text=f"installed: {', '.join(stack)}", context=not status.up)
    unread = [subject for name, subject in _SUBJECTS.items() if "?" in sections[name].splitlines()]
    if status.command and not re.search(r"python|sglang|vllm", status.command):
        unread = [subject for subject in unread if subject != _SUBJECTS["python"]]
    if gist := "; ".join(unread):
        yield Finding(
            topic="Changes", level="not checked", text=f"{', '.join(unread)}: no record could be read", gist=gist
        )


@dataclass(frozen=True)
class _Past:
    now: int
    status: Status

    def told(self, what: str, changes: _Changes, *, loaded: bool = False) -> Iterator[Finding]:
        """`loaded` means that a running process holds on to what was there when it started."""
        if not (recent := [(time, name) for time, name in reversed(changes) if self.now - time < LATELY]):
            return
        latest = max(time for time, _ in recent)
        stale = loaded and since_start(latest, self.status)
        text = f"{what} {span(self.now - latest)} ago{', after the process started' if stale else ''}"
        recent.sort(key=lambda change: ((latest - change[0]) // 3600, not _WEIGHTY.search(change[1])))
        if names := list(dict.fromkeys(name for _, name in recent if name)):
            more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            text += f": {', '.join(names[:_NAMED])}{more}"
        yield Finding(topic="Changes", level="notable" if stale else "fine", text=text, context=True)

    def packages(self, log: str, zone: str, booted: int | None) -> Iterator[Finding]:
        changes = [
            (datetime.fromisoformat(time + zone).timestamp(), _package(action, name, version))
            for time, action, name, version in _PACKAGE.findall(log)
        ]
        driver = [change for change in changes if _DRIVER.search(change[1])]
        for finding in self.told("the GPU driver's packages changed", driver):
            if booted and max(driver)[0] > booted:
                finding = finding.model_copy(update={"level": "notable", "text": f"{finding.text}. No reboot since"})
            yield finding
        yield from self.told("system packages changed", [change for change in changes if change not in driver])

    def fixes(self, journals: str) -> Iterator[Finding]:
        latest = {name: (int(time), ending) for name, time, ending in _STEP.findall(journals)}
        fixes = sorted((time, name, ending) for name, (time, ending) in latest.items() if ending in _ENDINGS)
        for time, name, ending in fixes[::-1][:_NAMED]:
            level, how = _ENDINGS[ending]
            text = f"our fix {name} {how} {span(self.now - time)} ago"
            yield Finding(topic="Changes", level=level if time == fixes[-1][0] else "fine", text=text, context=True)


def _package(action: str, name: str, version: str) -> str:
    return f"{name} (removed)" if action in ("remove", "Erase") else f"{name} {version}".strip()
