"""The part of a session's state that waits on people: plans, and load."""

from dataclasses import dataclass, field
from typing import Literal

from crosscheck.bot.sessions import events as ev

KEPT: tuple[ev.Outcome, ...] = ("fixed", "recovered", "unproven")
"""The outcomes after which a plan goes on to its next host."""


@dataclass(kw_only=True)
class Approval:
    round: int
    needed: int
    status: Literal["waiting", "approved", "rejected", "withdrawn"] = "waiting"
    decisions: dict[str, ev.Decided] = field(default_factory=dict)

    def decide(self, event: ev.Decided) -> bool:
        """True if this is the decision that approves it."""
        if self.status != "waiting":
            return False
        self.decisions[event.by] = event
        if not event.approve:
            self.status = "rejected"
        elif len(self.approvers) >= self.needed:
            self.status = "approved"
        return self.status == "approved"

    def withdraw(self) -> None:
        if self.status == "waiting":
            self.status = "withdrawn"

    @property
    def approvers(self) -> list[str]:
        return [by for by, decision in self.decisions.items() if decision.approve]

    @property
    def rejecters(self) -> list[str]:
        return [by for by, decision in self.decisions.items() if not decision.approve]

    @property
    def decided_at(self) -> float:
        return max((decision.at for decision in self.decisions.values()), default=0)


@dataclass
class Run:
    """A plan on one host."""

    checks: dict[str, ev.Checked] = field(default_factory=dict)
    stages: dict[str, ev.Progressed] = field(default_factory=dict)
    settled: ev.Settled | None = None


@dataclass
class Card(Approval):
    """A plan that is on offer, and what became of it."""

    offer: ev.Offer
    runs: dict[str, Run] = field(default_factory=dict)

    def run(self, host: str) -> Run:
        return self.runs.get(host, Run())

    @property
    def next_host(self) -> str | None:
        """Where an approved plan has work left. It stops at the first host on which it fails."""
        for step in self.offer.proposal.steps if self.status == "approved" else ():
            if not (settled := self.run(step.host).settled):
                return step.host
            if settled.outcome not in KEPT:
                break
        return None


@dataclass
class LoadCard(Approval):
    """Load that an agent has asked for, and what became of it."""

    asked: ev.LoadAsked
    result: ev.LoadEnded | None = None

    @property
    def is_due(self) -> bool:
        return self.status == "approved" and not self.result
