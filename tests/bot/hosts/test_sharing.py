import asyncio
from itertools import count

import pytest

from crosscheck.bot.hosts.sharing import Sharing


class Work:
    def __init__(self):
        self.numbers, self.begun, self.may_end = count(1), asyncio.Queue(), asyncio.Event()
        self.sharing = Sharing()

    async def __call__(self):
        self.begun.put_nowait(number := next(self.numbers))
        await self.may_end.wait()
        return number

    def ask(self, key="same"):
        return asyncio.create_task(self.sharing.run(key, self))


async def test_those_who_ask_during_a_run_share_the_next_one():
    work = Work()
    askers = [work.ask(), work.ask()]
    await work.begun.get()
    for _ in range(3):
        askers.append(work.ask())
        await asyncio.sleep(0)
    work.may_end.set()

    assert await asyncio.gather(*askers) == [1, 1, 2, 2, 2]
    assert await asyncio.gather(work.ask(), work.ask("other")) == [3, 4]


async def test_a_hung_run_does_not_hold_up_the_next():
    work = Work()
    hung = work.ask()
    await work.begun.get()
    later = work.ask()

    assert await work.begun.get() == 2
    work.may_end.set()
    assert await asyncio.gather(hung, later) == [1, 2]


async def test_a_run_lasts_as_long_as_someone_waits_for_it():
    work, tasks = Work(), asyncio.all_tasks()
    leaves, stays, alone = work.ask(), work.ask(), work.ask("other")
    await work.begun.get()
    leaves.cancel()
    alone.cancel()
    await asyncio.wait([leaves, alone])

    assert len(asyncio.all_tasks() - tasks) == 2
    work.may_end.set()
    assert await stays == 1


async def test_a_failure_is_not_kept():
    async def failing():
        raise TimeoutError

    work = Work()
    work.may_end.set()
    with pytest.raises(TimeoutError):
        await work.sharing.run("same", failing)
    assert await work.ask() == 1
