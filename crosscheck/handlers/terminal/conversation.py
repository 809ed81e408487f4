"""One session in a terminal: the same jobs and posts as in Slack, with prompts for buttons."""

import asyncio
import getpass
import os
import signal
import time
import uuid
from dataclasses import dataclass, field
from typing import NoReturn

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from crosscheck.bot.config import Config, Secrets
from crosscheck.bot.errors import BadConfig
from crosscheck.bot.fixes.transaction import settle
from crosscheck.bot.sessions.approvals import KEPT
from crosscheck.bot.sessions.directory import session_id
from crosscheck.bot.sessions.events import Decided, Granted, Heard, LoadLapsed, Opened, Stopped
from crosscheck.bot.sessions.log import Session
from crosscheck.bot.sessions.state import ARMS, State
from crosscheck.bot.storage.lease import holding
from crosscheck.bot.summary import summarize
from crosscheck.bot.tasks import first
from crosscheck.handlers import jobs
from crosscheck.handlers.intake import hear
from crosscheck.handlers.investigation import conclude
from crosscheck.handlers.runtime import Runtime, model_client, open_runtime
from crosscheck.handlers.signals import on_signal
from crosscheck.handlers.terminal.keyboard import confirm
from crosscheck.handlers.terminal.screen import panel
from crosscheck.handlers.views.parts import Post
from crosscheck.handlers.views.summary import summary_post
from crosscheck.handlers.views.thread import thread
from crosscheck.handlers.views.words import dollars

_LEFT_MID_FIX = (
    "\nThe change on {host} has begun and goes on without you. The host undoes it if the service stays down. "
    "`crosscheck serve`, if it runs, finishes the plan: see `crosscheck summary {session}`."
)


@dataclass
class Conversation:
    runtime: Runtime
    console: Console
    scripted: bool = False
    approve_because: str | None = None
    """Approve without asking, and say this. Only the scripted demo may."""
    _printed: set[str] = field(default_factory=set)
    _user: str = field(default_factory=getpass.getuser)

    async def run(self, report: str) -> int:
        """Gives the exit status."""
        session = await self.runtime.sessions.get(session_id(uuid.uuid4().hex))
        await holding(self.runtime.storage.redis, jobs.terminal_lease(session), lambda: self._attend(session, report))
        if summary := summarize(session.state, time.time()):
            self.console.print(panel(summary_post("summary", 0, summary)))
        return 0 if _went_well(session.state) else 1

    async def _attend(self, session: Session, report: str) -> None:
        try:
            await self._converse(session, report)
        except asyncio.CancelledError:
            await self._leave(session)
            raise

    async def _leave(self, session: Session) -> None:
        """Nothing that has not begun goes on without the person, and they are told what does."""
        if round := session.state.active:
            await session.append(Stopped(round=round.number, by=self._user))
            await conclude(session, round)
        for plan, card in session.state.cards.items():
            if (host := card.next_host) and "restarting" in card.run(host).stages:
                self.console.print(Text(_LEFT_MID_FIX.format(host=host, session=session.id), "bold yellow"))
            elif host:
                await settle(session, plan, host, "not_applied", "The terminal was closed before it began.")
                self.console.print(f"Plan {plan} was not begun on {host}.")

    async def _converse(self, session: Session, report: str) -> None:
        await self.runtime.fleet.greet(self.runtime.fleet.named_in(report) or self.runtime.fleet.services)
        message = Heard(message="1", author=self._user, text=self.runtime.fleet.masker.mask(report), mention=True)
        opening = Opened(budget=self.runtime.config.budget, scripted=self.scripted)
        await hear(self.runtime, session, opening, message, "report")
        self._printed.add("reply:1")
        while job := max(jobs.owed(session.state), default=None):
            with Live(console=self.console, transient=True, auto_refresh=False) as live:
                beside = self._show(session, live), self._offer_loads(session, live), self._stop_on_interrupt(session)
                await first(jobs.run(self.runtime, session, job), *beside)
            self._print_settled(session)
            if job.startswith("R"):
                await self._ask_what_next(session)

    async def _offer_loads(self, session: Session, live: Live) -> NoReturn:
        while True:
            await session.until(lambda state: any(card.status == "waiting" for card in state.loads.values()))
            name, card = next(each for each in session.state.loads.items() if each[1].status == "waiting")
            live.stop()
            self._print_settled(session)
            await first(self._decide(session, "load", name), session.until(lambda _: card.status != "waiting"))  # noqa: B023
            await session.append(LoadLapsed(load=name), once=f"lapsed:{name}")
            live.start()
            await jobs.run(self.runtime, session, name)

    async def _show(self, session: Session, live: Live) -> NoReturn:
        while True:
            version = session.state.version
            hint = [Text("Ctrl-C stops the investigation.", "dim")] if session.state.active else []
            live.update(Group(*map(panel, self._print_settled(session)), *hint), refresh=True)
            await asyncio.sleep(0.05)
            await session.changed(version, timeout=1)

    def _print_settled(self, session: Session) -> list[Post]:
        """Print what is new and will not change. Gives what is still live."""
        posts = thread(session.state, time.time())
        for post in posts:
            if not post.live and post.key not in self._printed:
                self._printed.add(post.key)
                self.console.print(panel(post))
        return [post for post in posts if post.live]

    async def _stop_on_interrupt(self, session: Session) -> None:
        """During an investigation the first Ctrl-C is the Stop button. At any other time it leaves."""
        if round := session.state.active:
            pressed = asyncio.Event()
            with on_signal(signal.SIGINT, pressed.set):
                await pressed.wait()
            await session.append(Stopped(round=round.number, by=self._user))
        await asyncio.Event().wait()

    async def _ask_what_next(self, session: Session) -> None:
        round = session.state.rounds[-1]
        for name, card in session.state.cards.items():
            if card.status == "waiting" and card.round == round.number:
                await self._decide(session, "plan", name)
        more = dollars(session.state.opened.budget.dollars)
        if (
            round.limit
            and not jobs.owed(session.state)
            and await confirm(self.console, f"Grant {more} more and go on?")
        ):
            await session.append(Granted(round=round.number, by=self._user))

    async def _decide(self, session: Session, what: str, name: str) -> None:
        if (needed := session.state.approvals[name].needed) > 1:
            self.console.print(f"The {what} needs {needed} approvers, so report this in Slack. Nothing was changed.")
        elif self.approve_because:
            self.console.print(Text(self.approve_because, "bold yellow"))
            await session.append(Decided(card=name, by="the demo", approve=True))
        elif (approve := await confirm(self.console, f"Approve {what} {name}?")) is None:
            self.console.print(f"There is nobody to ask, so {what} {name} was not approved. Nothing was changed.")
        else:
            await session.append(Decided(card=name, by=self._user, approve=approve))


async def ask(config: Config, secrets: Secrets, report: str) -> int:
    if not report.strip():
        raise BadConfig('Say what is wrong, as in: crosscheck ask "kimi returns raw tokens"')
    async with open_runtime(config, model_client(secrets)) as runtime:
        return await Conversation(runtime, Console(highlight=False)).run(os.fsencode(report).decode(errors="replace"))


def _went_well(state: State) -> bool:
    settled = [run.settled for card in state.cards.values() for run in card.runs.values() if run.settled]
    return any(map(state.rounds[-1].answer, ARMS)) and all(each.outcome in KEPT for each in settled)
