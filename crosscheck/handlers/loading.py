"""The job that sends approved load."""

from crosscheck.bot import load
from crosscheck.bot.checks import Judgement
from crosscheck.bot.errors import Problem
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.sessions import evidence
from crosscheck.bot.sessions.events import LoadBegan, LoadEnded
from crosscheck.bot.sessions.log import Session
from crosscheck.bot.tasks import first


async def send_load(session: Session, name: str, fleet: Fleet) -> None:
    card = session.state.loads[name]
    round = session.state.rounds[card.round - 1]

    async def send() -> LoadEnded:
        instance = await fleet.instance(card.asked.service, card.asked.host)
        if not await session.append(LoadBegan(load=name), once=f"began:{name}"):
            raise Problem("It was interrupted, and one approval covers one run.")
        output, judgement = await load.run(card.asked.check, fleet, instance)
        return LoadEnded(load=name, judgement=judgement, evidence=await evidence.keep(session, output))

    async def stop_with_the_round() -> LoadEnded:
        await session.until(lambda _: round.stopped or round.conclusion)
        raise Problem("It was stopped along with the investigation.")

    await session.append(await first(stop_with_the_round(), send()), once=f"ended:{name}")


async def abandon_load(session: Session, name: str, why: str) -> None:
    ended = LoadEnded(load=name, judgement=Judgement(verdict="inconclusive", unmet=(why.rstrip("."),)), evidence=None)
    await session.append(ended, once=f"ended:{name}")
