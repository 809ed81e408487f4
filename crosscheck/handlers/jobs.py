"""The work that a session is owed follows from its state, so no crash can lose it."""

import logging
from collections.abc import Awaitable

from redis.exceptions import RedisError

from crosscheck.bot.errors import Problem
from crosscheck.bot.fixes.transaction import apply, settle
from crosscheck.bot.sessions.log import Session
from crosscheck.bot.sessions.state import State
from crosscheck.handlers.investigation import conclude, investigate
from crosscheck.handlers.loading import abandon_load, send_load
from crosscheck.handlers.runtime import Runtime

logger = logging.getLogger(__name__)


def owed(state: State) -> set[str]:
    """A job is named for the round that it investigates, the plan that it applies or the load that it sends."""
    plans = {name for name, card in state.cards.items() if card.next_host}
    loads = {name for name, card in state.loads.items() if card.is_due}
    return plans | loads | ({f"R{state.active.number}"} if state.active else set())


def terminal_lease(session: Session) -> str:
    """Held by the terminal that runs this session's jobs itself. Once it lapses, `serve` takes them over."""
    return f"terminal:{session.id}"


async def run(runtime: Runtime, session: Session, job: str) -> None:
    """Do a job if it is still owed. Unless Redis is lost, it ends in a result or in a statement of why not."""
    if job not in owed(session.state):
        return
    round = session.state.rounds[-1]
    if card := session.state.cards.get(job):
        if (why := await _failure(apply(session, card, runtime.fleet), session)) and (host := card.next_host):
            await settle(session, job, host, "unknown", why)
    elif job in session.state.loads:
        if why := await _failure(send_load(session, job, runtime.fleet), session):
            await abandon_load(session, job, why)
    elif why := await _failure(investigate(runtime, session, round), session):
        await conclude(session, round, problem=why)


async def _failure(work: Awaitable[None], session: Session) -> str | None:
    """The job boundary. Gives what went wrong, in words for the thread."""
    try:
        await work
    except RedisError:
        raise
    except Problem as problem:
        return str(problem)
    except Exception as error:
        logger.exception("A job of session %s failed", session.id)
        return f"Crosscheck itself failed ({type(error).__name__}). Its log has more, under session {session.id}."
    return None
