"""Applying an approved plan: check, change, restart, check again, then keep it or undo it.

Every step can be run again. The host begins a change only once, and the log holds what was already seen.
"""

import asyncio
import itertools
from contextlib import suppress
from typing import Literal

from crosscheck.bot import load, plans
from crosscheck.bot.checks import Judgement
from crosscheck.bot.errors import Problem, Refused
from crosscheck.bot.fixes.change import Change, Journal
from crosscheck.bot.fixes.readiness import Restart, pauses
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.services.instance import Instance
from crosscheck.bot.sessions import evidence
from crosscheck.bot.sessions.approvals import Card, Run
from crosscheck.bot.sessions.events import Checked, Outcome, Progressed, Settled, Stage
from crosscheck.bot.sessions.log import Session

_LAST_LOG_LINES = 12
_RECONNECT_SECONDS = 2
_FAILURES_TO_TELL = 3
_WAITS = 4
"""The host allows `ready_timeout` to each of these: stopping, starting, and the same again for an undo."""
_SPARE_SECONDS = 300 + 2 * load.LONGEST_SECONDS


async def apply(session: Session, card: Card, fleet: Fleet) -> None:
    """Take the plan's hosts one at a time, and stop at the first on which it fails."""
    while host := card.next_host:
        await settle(session, card.offer.plan, host, *await _Transaction(session, card, fleet, host).outcome())


async def settle(session: Session, plan: str, host: str, outcome: Outcome, detail: str) -> None:
    await session.append(Settled(plan=plan, host=host, outcome=outcome, detail=detail), once=f"settled:{plan}:{host}")


class _Transaction:
    def __init__(self, session: Session, card: Card, fleet: Fleet, host: str) -> None:
        self._session = session
        self._card = card
        self._fleet = fleet
        self._host = host
        self._plan = card.offer.proposal.plan
        self._step = next(step for step in card.offer.proposal.steps if step.host == host)

    async def outcome(self) -> tuple[Outcome, str]:
        """Carry it out. Once the restart has begun, try through any trouble for as long as the host itself may."""
        trouble = "The host never reported the end of the change."
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAITS * self._card.offer.proposal.ready_timeout + _SPARE_SECONDS):
                for failures in itertools.count(1):
                    try:
                        return await self._carry_out(await self._fleet.instance(self._plan.service, self._host))
                    except Problem as problem:
                        trouble = str(problem)
                    if "restarting" not in self._run.stages:
                        return "not_applied", trouble
                    if failures == _FAILURES_TO_TELL:
                        await self._progress("lost", trouble)
                    await asyncio.sleep(_RECONNECT_SECONDS)
        return "unknown", trouble

    async def _carry_out(self, instance: Instance) -> tuple[Outcome, str]:
        change = Change(instance, f"{self._session.id}-{self._card.offer.plan}-{self._card.decided_at:.0f}")
        if not (await change.look()).steps:
            try:
                edit = await self._approved_edit(instance)
                await self._check("before", instance)
                await self._progress("restarting")
                await change.begin(edit)
            except Refused as why:
                return "not_applied", str(why)
        if "undoing" not in self._run.stages and (reason := await self._reason_to_undo(change)):
            logs = await instance.logs(_LAST_LOG_LINES)
            if (await change.look()).ending != "refused":
                await self._progress("undoing", reason, tuple(logs.text.splitlines()) if logs else ())
        journal = await change.decide("undo" if "undoing" in self._run.stages else "keep")
        pause = pauses()
        while not journal.ending:
            await asyncio.sleep(next(pause))
            journal = await change.look()
        return await self._judge(change, journal)

    async def _approved_edit(self, instance: Instance) -> plans.Edit | None:
        edit = await plans.work_out(self._plan, instance)
        if edit and edit.digest != self._step.digest:
            raise Refused("The launch file changed after the plan was made, so the approval no longer fits it.")
        return edit

    async def _reason_to_undo(self, change: Change) -> str | None:
        restart = Restart(change, "apply", self._step.last_load_seconds)
        if trouble := await restart.trouble():
            return f"{change.instance} {trouble}."
        await self._progress("ready")
        before, after = self._run.checks["before"].judgement, await self._check("after", change.instance)
        if (before.answered and not after.answered) or not await restart.is_still_up():
            return f"{change.instance} came back, but went down or hung during the check."
        if (before.verdict, after.verdict) == ("passed", "failed"):
            return "The check passed before the change and fails after it."
        return None

    async def _judge(self, change: Change, journal: Journal) -> tuple[Outcome, str]:
        match journal.ending:
            case "refused":
                return "not_applied", journal.why
            case "stuck":
                return "undo_failed", f"{journal.why} The original is the .before file in {journal.folder}."
            case "undone":
                if trouble := await Restart(change, "undo", self._step.last_load_seconds).trouble():
                    return "undo_failed", f"The files are as they were, but {change.instance} {trouble}."
                return "undone", ""
        if undoing := self._run.stages.get("undoing"):
            return ("undo_failed", f"{undoing.reason} The host had kept the change; backups are in {journal.folder}.")
        before, after = (self._run.checks[when].judgement for when in ("before", "after"))
        if after.verdict == "failed":
            return (
                "still_failing",
                f"The original is the .before file in {journal.folder}." if self._plan.changes else "",
            )
        if (before.verdict, after.verdict) != ("failed", "passed"):
            return "unproven", ""
        restart_explains_it = self._plan.any_restart_would_pass or not self._plan.changes or not before.answered
        return "recovered" if restart_explains_it else "fixed", ""

    async def _check(self, when: Literal["before", "after"], instance: Instance) -> Judgement:
        if when not in self._run.checks:
            try:
                output, judgement = await load.run(self._plan.check, self._fleet, instance)
                kept = await evidence.keep(self._session, output)
            except Refused as why:  # Some reads can be refused only on the host.
                if when == "before":
                    raise
                judgement, kept = Judgement(verdict="inconclusive", unmet=(str(why),)), None
            plan = self._card.offer.plan
            await self._record(when, Checked(plan=plan, host=self._host, when=when, judgement=judgement, evidence=kept))
        return self._run.checks[when].judgement

    async def _progress(self, stage: Stage, reason: str = "", logs: tuple[str, ...] = ()) -> None:
        plan = self._card.offer.plan
        await self._record(stage, Progressed(plan=plan, host=self._host, stage=stage, reason=reason, last_logs=logs))

    async def _record(self, name: str, event: Checked | Progressed) -> None:
        await self._session.append(event, once=f"{name}:{event.plan}:{event.host}")

    @property
    def _run(self) -> Run:
        return self._card.run(self._host)
