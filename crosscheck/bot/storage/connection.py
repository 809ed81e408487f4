"""Opening the Redis that the config names, or the embedded one."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from redis.asyncio import Redis
from redis.exceptions import RedisError

from crosscheck.bot.config import Config
from crosscheck.bot.errors import BadConfig, Problem
from crosscheck.bot.storage.embedded import embedded_server


@dataclass(frozen=True)
class Storage:
    url: str
    redis: Redis
    """Never retries, since a retry can repeat a write. Work that loses Redis is run again from its log."""


@asynccontextmanager
async def open_storage(config: Config) -> AsyncIterator[Storage]:
    async with AsyncExitStack() as stack:
        url = config.redis_url or await stack.enter_async_context(embedded_server(config.state_dir))
        try:
            redis = Redis.from_url(url, max_connections=1000)
        except ValueError:
            raise BadConfig("redis_url should look like redis://db:6379/0.") from None
        stack.push_async_callback(redis.aclose)
        try:
            await redis.ping()
        except RedisError as error:
            raise Problem(
                f"Cannot use Redis: {error} Check redis_url, or remove it to use the embedded server."
            ) from None
        yield Storage(url, redis)
