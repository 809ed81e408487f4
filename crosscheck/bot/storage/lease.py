"""A claim that one process holds at a time, and that lapses when the process dies."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TypeVar

from redis.asyncio import Redis
from redis.exceptions import RedisError

from crosscheck.bot.tasks import first

T = TypeVar("T")

_SECONDS = 9


def _key(name: str) -> str:
    return f"crosscheck:lease:{name}"


async def is_held(redis: Redis, name: str) -> bool:
    return bool(await redis.exists(_key(name)))


async def holding(redis: Redis, name: str, work: Callable[[], Coroutine[None, None, T]]) -> T:
    """Wait for the lease, then do the work. Losing the lease cancels the work and raises a RedisError."""
    lock = redis.lock(_key(name), timeout=_SECONDS, thread_local=False)

    async def renew() -> T:
        while True:
            await asyncio.sleep(_SECONDS / 3)
            await lock.reacquire()

    await lock.acquire()
    try:
        return await first(work(), renew())
    finally:
        with suppress(RedisError):
            await lock.release()
