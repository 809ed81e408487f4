"""A session's state: the fold of its log. Where two events race, the log's order decides, here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import assert_never

from crosscheck.bot.answers import Arm
from crosscheck.bot.config import Budget, Role
from crosscheck.bot.plans import Plan
from crosscheck.bot.sessions import events as ev
from crosscheck.bot.sessions.approvals import Approval, Card, LoadCard, Run

ARMS: dict[Arm, tuple[Role, ...]] = {"solo": ("solo",), "debate": ("judge", "debater_a", "debater_b")}
"""Each arm's agents, in the order in which their answers stand for it."""


@dataclass
class Use:
    dollars: float = 0
    turns: int = 0
    seconds: float = 0

    def plus(self, budget: Budget) -> "Use":
        return Use(self.dollars + budget.dollars, self.turns + budget.turns, self.seconds + budget.minutes * 60)

    def minus(self, other: "Use") -> "Use":
        return Use(self.dollars - other.dollars, self.turns - other.turns, self.seconds - other.seconds)


@dataclass
class Agent:
    began: float
    doing: tuple[str, ...] = ()
    turns: int = 0
    dollars: float = 0
    ending: ev.Answered | ev.GaveUp | None = None


@dataclass
class Round:
    """One investigation, from a report to its side-by-side."""

    number: int
    report: ev.Heard
    services: tuple[str, ...]
    began: float
    budget: Use
    """What the session had left when the round began."""
    granted_by: str | None = None
    triage: ev.Triaged | None = None
    questions: tuple[str, ...] | None = None
    agents: dict[Role, Agent] = field(default_factory=dict)
    notes: list[ev.Heard] = field(default_factory=list)
    stopped: ev.Stopped | None = None
    conclusion: ev.Concluded | None = None

    @property
    def triaged(self) -> bool:
        return bool(self.triage and not any(result.pending for result in self.triage.results))

    def ending(self, role: Role) -> ev.Answered | ev.GaveUp | None:
        return self.agents[role].ending if role in self.agents else None

    def answer(self, arm: Arm) -> ev.Answered | None:
        return next((end for end in map(self.ending, ARMS[arm]) if isinstance(end, ev.Answered)), None)

    def failure(self, arm: Arm) -> str | None:
        return next((end.reason for end in map(self.ending, ARMS[arm]) if isinstance(end, ev.GaveUp)), None)

    def use(self, arm: Arm, now: float) -> Use:
        agents = [self.agents[role] for role in ARMS[arm] if role in self.agents]
        now = self.conclusion.at if self.conclusion else now
        began = min((agent.began for agent in agents), default=now)
        ended = max((agent.ending.at if agent.ending else now for agent in agents), default=now)
        return Use(sum(a.dollars for a in agents), sum(a.turns for a in agents), ended - began)

    @property
    def limit(self) -> ev.Limit | None:
        """The budget that cut short an arm's answer, or left it with none."""
        answers = {arm: self.answer(arm) for arm in ARMS}
        endings = [each for arm, end in answers.items() for each in ([end] if end else map(self.ending, ARMS[arm]))]
        return next((ending.limit for ending in endings if ending and ending.limit), None)


@dataclass
class State:
    id: str
    version: int = 0
    """How many events were folded."""
    opened: ev.Opened = field(default_factory=lambda: ev.Opened(budget=Budget()))
    messages: dict[str, ev.Heard] = field(default_factory=dict)
    sortings: dict[str, ev.Sorted] = field(default_factory=dict)
    evidence: dict[str, ev.Observed] = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)
    cards: dict[str, Card] = field(default_factory=dict)
    loads: dict[str, LoadCard] = field(default_factory=dict)
    used: Use = field(default_factory=Use)
    ceiling: Use = field(default_factory=Use)

    @property
    def active(self) -> Round | None:
        return self.rounds[-1] if self.rounds and not self.rounds[-1].conclusion else None

    @property
    def approvals(self) -> dict[str, Approval]:
        return {**self.loads, **self.cards}

    def apply(self, event: ev.Event) -> None:  # noqa: C901
        self.version += 1
        match event:
            case ev.Opened():
                self.opened, self.ceiling = event, Use().plus(event.budget)
            case ev.Heard():
                self.messages[event.message] = event
            case ev.Sorted():
                self._sort(event)
            case ev.Observed():
                self.evidence[f"E{len(self.evidence) + 1}"] = event
            case ev.Granted():
                if not self.active and event.round == len(self.rounds):
                    self.ceiling = self.used.plus(self.opened.budget)
                    self._begin(self.rounds[-1].report, self.rounds[-1].services, event.at, event.by)
            case ev.Decided():
                if self.approvals[event.card].decide(event) and (card := self.cards.get(event.card)):
                    self._withdraw_plans(lambda plan: plan.service == card.offer.proposal.plan.service)
            case ev.LoadAsked():
                self.loads[f"L{len(self.loads) + 1}"] = LoadCard(event, round=len(self.rounds), needed=event.approvals)
            case ev.LoadLapsed():
                self.loads[event.load].withdraw()
            case ev.LoadBegan():
                pass
            case ev.LoadEnded():
                self.loads[event.load].result = event
            case ev.Checked():
                self._run(event).checks[event.when] = event
            case ev.Progressed():
                self._run(event).stages[event.stage] = event
            case ev.Settled():
                self._run(event).settled = event
            case _:
                if isinstance(event, ev.Spent):
                    self.used.dollars += event.dollars
                    self.used.turns += 1
                if self.active:
                    self._advance(self.active, event)

    def _advance(
        self,
        round: Round,
        event: ev.Triaged | ev.Briefed | ev.Working | ev.Spent | ev.Answered | ev.GaveUp | ev.Stopped | ev.Concluded,
    ) -> None:
        match event:
            case ev.Triaged():
                round.triage = event
            case ev.Briefed():
                round.questions = event.questions
            case ev.Working():
                round.agents.setdefault(event.role, Agent(event.at)).doing = event.doing
            case ev.Spent():
                agent = round.agents.setdefault(event.role, Agent(event.at))
                agent.turns += 1
                agent.dollars += event.dollars
            case ev.Answered() | ev.GaveUp():
                round.agents.setdefault(event.role, Agent(event.at)).ending = event
            case ev.Stopped():
                round.stopped = round.stopped or (event if event.round == round.number else None)
            case ev.Concluded():
                round.conclusion = event
                self.used.seconds += event.at - round.began
                for load in self.loads.values():
                    load.withdraw()
                for offer in event.offers:
                    self._withdraw_plans(offer.proposal.plan.same_as)
                    self.cards[offer.plan] = Card(offer, round=round.number, needed=offer.proposal.approvals)
            case _:
                assert_never(event)

    def _sort(self, event: ev.Sorted) -> None:
        self.sortings[event.message] = event
        heard = self.messages[event.message]
        if event.intent == "report" and self.active:
            self.active.notes.append(heard)
        elif event.intent == "report":
            self._begin(heard, event.services, event.at)

    def _begin(self, report: ev.Heard, services: tuple[str, ...], at: float, granted_by: str | None = None) -> None:
        self.rounds.append(Round(len(self.rounds) + 1, report, services, at, self.ceiling.minus(self.used), granted_by))

    def _withdraw_plans(self, applies: Callable[[Plan], bool]) -> None:
        for card in self.cards.values():
            if applies(card.offer.proposal.plan):
                card.withdraw()

    def _run(self, event: ev.Checked | ev.Progressed | ev.Settled) -> Run:
        return self.cards[event.plan].runs.setdefault(event.host, Run())
