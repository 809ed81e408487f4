"""The work that a session is owed follows from its state, so no crash can lose it."""

import logging

from redis.exceptions import RedisError

from crosscheck.bot.errors import Problem
from crosscheck.bot.fixes.transaction import apply, settle
from crosscheck.bot.sessions.log import Session
from crosscheck.bot.sessions.state import State
from crosscheck.handlers.investigation import conclude, investigate
from crosscheck.handlers.runtime import Runtime

logger = logging.getLogger(__name__)


def owed(state: State) -> set[str]:
    """A job is named for the round that it investigates, or the plan that it applies."""
    plans = {name for name, card in state.cards.items() if card.next_host}
    return plans | {f"R{state.active.number}"} if state.active else plans


def terminal_lease(session: Session) -> str:
    """Held by the terminal that runs this session's jobs itself. Once it lapses, `serve` takes them over."""
    return f"terminal:{session.id}"


async def run(runtime: Runtime, session: Session, job: str) -> None:
    """Do a job if it is still owed. Unless Redis is lost, it ends in a result or in a statement of why not."""
    if job not in owed(session.state):
        return
    card, round = session.state.cards.get(job), session.state.rounds[-1]
    try:
        await (apply(session, card, runtime.fleet) if card else investigate(runtime, session, round))
    except RedisError:
        raise
    except Exception as error:  # noqa: BLE001 (the job boundary)
        why = _explain(error, session)
        if not card:
            await conclude(session, round, problem=why)
        elif host := card.next_host:
            await settle(session, job, host, "unknown", why)


def _explain(error: Exception, session: Session) -> str:
    if isinstance(error, Problem):
        return str(error)
    logger.error("A job of session %s failed", session.id, exc_info=error)
    return f"Crosscheck itself failed ({type(error).__name__}). Its log has the details, under session {session.id}."
