"""A session's summary: facts taken from its log by code."""

from datetime import UTC, datetime

from crosscheck.bot.answers import Arm, Claim
from crosscheck.bot.records import Record
from crosscheck.bot.sessions.approvals import Card
from crosscheck.bot.sessions.events import Outcome
from crosscheck.bot.sessions.state import ARMS, Round, State


class ArmSummary(Record):
    arm: Arm
    cause: Claim | None
    fix: str | None
    failure: str | None
    seconds: float
    dollars: float


class PlanSummary(Record):
    plan: str
    service: str
    changes: tuple[str, ...]
    status: str
    approved_by: tuple[str, ...]
    rejected_by: tuple[str, ...]
    outcomes: dict[str, Outcome]
    """By host."""


class Summary(Record):
    session: str
    opened: datetime
    reported_by: str
    report: str
    services: tuple[str, ...]
    investigating: bool
    problem: str | None
    same_cause: bool | None
    arms: tuple[ArmSummary, ...]
    """Of the latest round that has an answer."""
    plans: tuple[PlanSummary, ...]
    reads: int
    dollars: float
    scripted: bool


def summarize(state: State, now: float) -> Summary | None:
    """None if nothing was investigated."""
    if not state.rounds:
        return None
    latest = next((each for each in reversed(state.rounds) if any(map(each.answer, ARMS))), state.rounds[-1])
    conclusion = latest.conclusion
    return Summary(
        session=state.id,
        opened=datetime.fromtimestamp(int(state.opened.at), UTC),
        reported_by=state.rounds[0].report.author,
        report=state.rounds[0].report.text,
        services=latest.services,
        investigating=conclusion is None,
        problem=conclusion.problem if conclusion else None,
        same_cause=conclusion.comparison.same_cause if conclusion and conclusion.comparison else None,
        arms=tuple(_arm(latest, arm, now) for arm in ARMS),
        plans=tuple(map(_plan, state.cards.values())),
        reads=len(state.evidence),
        dollars=round(state.used.dollars, 4),
        scripted=state.opened.scripted,
    )


def _arm(latest: Round, arm: Arm, now: float) -> ArmSummary:
    answered, use = latest.answer(arm), latest.use(arm, now)
    return ArmSummary(
        arm=arm,
        cause=answered.answer.cause if answered else None,
        fix=answered.answer.fix if answered else None,
        failure=None if answered else latest.failure(arm),
        seconds=round(use.seconds, 1),
        dollars=round(use.dollars, 4),
    )


def _plan(card: Card) -> PlanSummary:
    plan = card.offer.proposal.plan
    return PlanSummary(
        plan=card.offer.plan,
        service=plan.service,
        changes=(*map(str, plan.changes), "restart"),
        status=card.status,
        approved_by=tuple(card.approvers),
        rejected_by=tuple(card.rejecters),
        outcomes={host: run.settled.outcome for host, run in card.runs.items() if run.settled},
    )
