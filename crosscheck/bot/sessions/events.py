"""The facts that a session's log holds."""

import time
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from crosscheck.bot.answers import Answer, Arm, Comparison
from crosscheck.bot.checks import Check, Judgement
from crosscheck.bot.config import Budget, Role
from crosscheck.bot.plans import Proposal
from crosscheck.bot.records import Record
from crosscheck.bot.triage.findings import Triage

Intent = Literal["report", "summary", "chatter", "unknown"]
Limit = Literal["dollars", "daily_dollars", "turns", "minutes"]
Stage = Literal["restarting", "lost", "ready", "undoing"]
Outcome = Literal[
    "fixed",
    "recovered",  # the check passes, but any restart might have done that
    "unproven",  # applied, but the check never failed or could not be judged
    "still_failing",
    "not_applied",
    "undone",
    "undo_failed",
    "unknown",  # the host was lost part way
]


class Fact(Record):
    at: float = Field(default_factory=time.time)


class Thread(Record):
    channel: str
    ts: str


class Opened(Fact):
    type: Literal["opened"] = "opened"
    thread: Thread | None = None
    """None for a session in a terminal."""
    budget: Budget
    scripted: bool = False
    """The model's replies are scripted, which every view has to say."""


class Heard(Fact):
    type: Literal["heard"] = "heard"
    message: str
    author: str
    text: str
    mention: bool
    unread_files: int = 0


class Sorted(Fact):
    type: Literal["sorted"] = "sorted"
    message: str
    intent: Intent
    services: tuple[str, ...]


class Observed(Fact):
    """Evidence was stored. The first of a session is E1, and so on."""

    type: Literal["observed"] = "observed"
    host: str
    command: str
    ending: str
    key: str
    stored_bytes: int


class Triaged(Fact):
    type: Literal["triaged"] = "triaged"
    results: tuple[Triage, ...]


class Briefed(Fact):
    type: Literal["briefed"] = "briefed"
    questions: tuple[str, ...]


class Working(Fact):
    type: Literal["working"] = "working"
    role: Role
    doing: tuple[str, ...]


class Spent(Fact):
    """One model call, whether or not it gave a usable reply."""

    type: Literal["spent"] = "spent"
    role: Role
    model: str
    dollars: float
    prompt_tokens: int
    cached_tokens: int
    output_tokens: int


class Answered(Fact):
    """Every quote in the answer was found in its evidence."""

    type: Literal["answered"] = "answered"
    role: Role
    answer: Answer
    proposal: Proposal | None = None
    plan_refused: str | None = None
    notes_read: int = 0
    """How many of the round's later messages the agent had been given."""
    limit: Limit | None = None
    """The budget that cut the work short."""


class GaveUp(Fact):
    type: Literal["gave_up"] = "gave_up"
    role: Role
    reason: str
    limit: Limit | None = None


class Stopped(Fact):
    type: Literal["stopped"] = "stopped"
    round: int
    by: str


class Granted(Fact):
    """An approver gave the session another budget, which begins a new round."""

    type: Literal["granted"] = "granted"
    round: int
    by: str


class Offer(Record):
    plan: str
    proposal: Proposal
    arms: tuple[Arm, ...]


class Concluded(Fact):
    type: Literal["concluded"] = "concluded"
    comparison: Comparison | None = None
    offers: tuple[Offer, ...] = ()
    problem: str | None = None


class Decided(Fact):
    type: Literal["decided"] = "decided"
    card: str
    """The name of a plan or of a load."""
    by: str
    approve: bool


class LoadAsked(Fact):
    """The first of a session is L1, and so on."""

    type: Literal["load_asked"] = "load_asked"
    key: str
    service: str
    host: str
    check: Check
    approvals: int


class LoadLapsed(Fact):
    type: Literal["load_lapsed"] = "load_lapsed"
    load: str


class LoadBegan(Fact):
    type: Literal["load_began"] = "load_began"
    load: str


class LoadEnded(Fact):
    type: Literal["load_ended"] = "load_ended"
    load: str
    judgement: Judgement
    evidence: str | None


class Checked(Fact):
    type: Literal["checked"] = "checked"
    plan: str
    host: str
    when: Literal["before", "after"]
    judgement: Judgement
    evidence: str | None


class Progressed(Fact):
    type: Literal["progressed"] = "progressed"
    plan: str
    host: str
    stage: Stage
    reason: str = ""
    last_logs: tuple[str, ...] = ()


class Settled(Fact):
    type: Literal["settled"] = "settled"
    plan: str
    host: str
    outcome: Outcome
    detail: str = ""


Event = Annotated[
    Opened
    | Heard
    | Sorted
    | Observed
    | Triaged
    | Briefed
    | Working
    | Spent
    | Answered
    | GaveUp
    | Stopped
    | Granted
    | Concluded
    | Decided
    | LoadAsked
    | LoadLapsed
    | LoadBegan
    | LoadEnded
    | Checked
    | Progressed
    | Settled,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)
