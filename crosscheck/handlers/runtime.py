"""The running bot's parts, wired together."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass

from anthropic import AsyncAnthropic

from crosscheck.agents.budget import Purse
from crosscheck.agents.desk import Desk
from crosscheck.agents.model import Models
from crosscheck.bot.config import Config, Secrets
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.sessions.directory import Sessions
from crosscheck.bot.sessions.log import Session
from crosscheck.bot.storage.connection import Storage, open_storage


@dataclass(frozen=True)
class Runtime:
    config: Config
    storage: Storage
    sessions: Sessions
    fleet: Fleet
    models: Models

    def desk(self, session: Session) -> Desk:
        """For agents that work on this session. Before it is opened, they spend from the day's budget alone."""
        opened = session.state.version > 0
        budget = session.state.opened.budget if opened else self.config.budget
        budget = budget.model_copy(update={"daily_dollars": self.config.budget.daily_dollars})
        return Desk(
            self.config, self.fleet, self.models, Purse(self.storage.redis, budget, session if opened else None)
        )


def model_client(secrets: Secrets) -> AsyncAnthropic:
    return AsyncAnthropic(api_key=secrets.require("ANTHROPIC_API_KEY"), base_url=secrets.get("ANTHROPIC_BASE_URL"))


@asynccontextmanager
async def open_runtime(config: Config, client: AsyncAnthropic) -> AsyncIterator[Runtime]:
    async with client, aclosing(Fleet(config)) as fleet:
        config.require_services()
        models = Models(client, config)
        async with open_storage(config) as storage:
            yield Runtime(config, storage, Sessions(storage.redis), fleet, models)
