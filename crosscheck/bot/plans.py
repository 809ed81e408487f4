"""Plans, and working out exactly what one would do. Nothing here changes a host."""

import difflib
import hashlib
import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crosscheck.bot.checks import Check
from crosscheck.bot.errors import Refused
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.masking import MASK
from crosscheck.bot.records import Record
from crosscheck.bot.services.flags import set_flag, unset_flag
from crosscheck.bot.services.instance import Instance
from crosscheck.bot.services.kind import Launch
from crosscheck.bot.tasks import together


def _flag_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w.-]*", name := name.removeprefix("--"), re.ASCII):
        raise ValueError("should be the name of one long flag, such as tool-call-parser")
    return name


def _flag_value(value: str) -> str:
    if not value.isprintable() or MASK in value:
        raise ValueError("should be printable text on one line, with nothing masked in it")
    return value


class FlagChange(Record):
    action: Literal["set", "unset"]
    flag: Annotated[str, AfterValidator(_flag_name)]
    """A long flag, without its dashes."""
    value: Annotated[str, AfterValidator(_flag_value), Field(coerce_numbers_to_str=True)] | None = None
    """Leave it out for a flag that takes none."""

    def __str__(self) -> str:
        return f"{self.action} --{self.flag}" + ("" if self.value is None else f" {self.value}")


class Plan(Record):
    """Flag changes and one restart, with the check that proves them."""

    service: str
    changes: tuple[FlagChange, ...] = Field(max_length=12)
    """Empty for a restart alone."""
    check: Check
    """Must fail now and pass after the fix."""
    any_restart_would_pass: bool = False
    """True for a leak, a hang or the like, where a bare restart would make the check pass for a while."""

    @model_validator(mode="after")
    def _changes_each_flag_once(self) -> Self:
        if len({change.flag.replace("_", "-") for change in self.changes}) < len(self.changes):
            raise ValueError("a flag is changed twice")
        return self

    def same_as(self, other: "Plan") -> bool:
        return self.service == other.service and set(self.changes) == set(other.changes)


class Step(Record):
    """What a plan does on one host, fit to be stored and shown."""

    host: str
    diff: str
    """With secrets masked. Empty for a restart alone."""
    digest: str
    """Of the file before and after. An approval holds for exactly this."""
    last_load_seconds: int | None
    caveat: str | None


class Proposal(Record):
    plan: Plan
    steps: tuple[Step, ...]
    ready_timeout: int
    approvals: int


@dataclass(frozen=True)
class Edit:
    launch: Launch
    after: bytes

    @property
    def digest(self) -> str:
        file = self.launch.file
        return hashlib.sha256(repr((file.path, file.content, self.after)).encode()).hexdigest()

    @property
    def diff(self) -> str:
        file = self.launch.file
        before, after = (text.decode(errors="replace").splitlines() for text in (file.content, self.after))
        return "\n".join(difflib.unified_diff(before, after, file.path, file.path, n=2, lineterm=""))


async def work_out(plan: Plan, instance: Instance) -> Edit | None:
    """The edit that the plan makes to the file as it is now, or None for a restart alone."""
    if not plan.changes:
        return None
    launch = await instance.launch()
    content = launch.file.content
    try:
        for change in plan.changes:
            if change.action == "set":
                content = set_flag(content, launch.syntax, change.flag, change.value)
            else:
                content = unset_flag(content, launch.syntax, change.flag)
    except Refused as why:
        raise Refused(f"Cannot edit {launch.file.path} on {instance.host.name}. {why}") from None
    return Edit(launch, content)


async def propose(plan: Plan, fleet: Fleet) -> Proposal:
    """Raises Refused, with the reason, if the plan cannot be carried out with certainty."""
    instances = fleet.instances(plan.service)
    plan.check.vet(fleet, instances[0])
    steps = await together(_step(plan, instance) for instance in instances)
    if plan.changes and not (steps := [step for step in steps if step.diff]):
        raise Refused("The launch file has these flags already. For a restart alone, give no changes.")
    service = instances[0].service
    return Proposal(plan=plan, steps=tuple(steps), ready_timeout=service.ready_timeout, approvals=service.approvals)


async def _step(plan: Plan, instance: Instance) -> Step:
    edit, supervision = await work_out(plan, instance), await instance.kind.supervision(instance.host)
    return Step(
        host=instance.host.name,
        diff=instance.host.plain(edit.diff.encode()) if edit else "",
        digest=edit.digest if edit else "",
        last_load_seconds=await instance.last_load_seconds(),
        caveat=supervision.caveat if supervision else None,
    )
