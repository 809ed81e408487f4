"""Budgets. An agent's share tells it when to answer; the session's and the day's dollars are hard caps."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from redis.asyncio import Redis

from crosscheck.bot.config import Budget, Price, Role
from crosscheck.bot.errors import Problem
from crosscheck.bot.sessions.events import Limit, Spent
from crosscheck.bot.sessions.log import Session
from crosscheck.bot.sessions.state import Round

_ANSWER_TOKENS = 6_000
_FEWEST_TOKENS = 1_000
_DAY_RESERVE = 0.1
"""The part of the day's dollars that is kept for final answers."""


class OverBudget(Problem):
    def __init__(self, limit: Limit) -> None:
        super().__init__(f"the {'daily' if limit == 'daily_dollars' else 'session'} budget left no room for an answer")
        self.limit = limit


@dataclass
class Bill:
    """What one model call may use, and then what it did use."""

    max_tokens: int
    spent: Spent | None = None


class Purse:
    """Holds the most that each call could cost until it ends, so that calls in parallel cannot overspend."""

    def __init__(self, redis: Redis, budget: Budget, session: Session | None) -> None:
        self._redis = redis
        self._budget = budget
        self._session = session
        self._holds: list[float] = []
        self._released = asyncio.Condition()
        self._day_used = 0.0
        rounds = session.state.rounds if session else []
        self.budgets = 1 + sum(bool(each.granted_by) for each in rounds)
        # An approver's grant is for this round, whatever the day has cost so far.
        self._day_cap = math.inf if rounds and rounds[-1].granted_by else budget.daily_dollars

    @property
    def day_is_ending(self) -> bool:
        return self._day_used >= self._day_cap * (1 - _DAY_RESERVE)

    @asynccontextmanager
    async def paying(self, price: Price, prompt_tokens: int, most_tokens: int) -> AsyncIterator[Bill]:
        prompt, per_token = prompt_tokens * max(price.cache_write, price.input) / 1e6, price.output / 1e6
        wanted, usual, least = (
            prompt + min(most_tokens, tokens) * per_token for tokens in (most_tokens, _ANSWER_TOKENS, _FEWEST_TOKENS)
        )
        async with self._released:
            # With little left, calls get just the room for an answer, and take turns if they must.
            await self._released.wait_for(lambda: self._room >= usual or not self._holds)
            if (hold := min(wanted, self._room, max(usual, self._room / 3))) < least:
                raise OverBudget("dollars")
            self._holds.append(hold)
        day, bill = f"crosscheck:spent:{datetime.now(UTC):%F}", Bill(0)
        try:
            over = max(0, await self._count(day, hold) - self._day_cap)
            if hold - over < least:
                raise OverBudget("daily_dollars")
            bill.max_tokens = min(most_tokens, round((hold - over - prompt) / per_token) if per_token else most_tokens)
            yield bill
        finally:
            try:
                if bill.spent and self._session:
                    await self._session.append(bill.spent)
                self._day_used = await self._count(day, (bill.spent.dollars if bill.spent else 0) - hold)
            finally:
                async with self._released:
                    self._holds.remove(hold)
                    self._released.notify_all()

    @property
    def _room(self) -> float:
        used = self._session.state.used.dollars if self._session else 0
        return self._budget.dollars * self.budgets - used - sum(self._holds)

    async def _count(self, day: str, dollars: float) -> float:
        async with self._redis.pipeline() as both:
            both.incrbyfloat(day, dollars)
            both.expire(day, timedelta(days=2))
            return float((await both.execute())[0])


@dataclass(frozen=True)
class Share:
    """An agent's part of what the session had left when its round began."""

    spending: float
    """Of the dollars and turns. The shares leave a fifth for final answers, the brief and the comparison."""
    time: float


SHARES: dict[Role, Share] = {
    "solo": Share(0.4, 1),
    "debater_a": Share(0.15, 0.7),
    "debater_b": Share(0.15, 0.7),
    "judge": Share(0.1, 1),
}


class Allowance:
    """Tells an investigator when the time has come to answer."""

    def __init__(self, purse: Purse, budget: Budget, round: Round, role: Role) -> None:
        share, used = SHARES[role], round.used_before
        self._purse = purse
        self._agent = round.agents[role]
        self._dollars = (budget.dollars * purse.budgets - used.dollars) * share.spending
        self._turns = (budget.turns * purse.budgets - used.turns) * share.spending
        self.deadline = round.began + (budget.minutes * 60 * purse.budgets - used.seconds) * share.time

    def reached(self, next_prompt_dollars: float) -> Limit | None:
        if self._agent.dollars + next_prompt_dollars >= self._dollars:
            return "dollars"
        if self._agent.turns + 1 >= self._turns:
            return "turns"
        if time.time() >= self.deadline:
            return "minutes"
        return "daily_dollars" if self._purse.day_is_ending else None
