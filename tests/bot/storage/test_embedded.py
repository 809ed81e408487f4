import asyncio
import os
import sys

import pytest

from crosscheck.bot.config import Config
from crosscheck.bot.errors import Problem
from crosscheck.bot.storage.connection import open_storage

USER = """
import asyncio, sys
from crosscheck.bot.config import Config
from crosscheck.bot.storage.connection import open_storage

async def main():
    async with open_storage(Config(state_dir=sys.argv[1])) as storage:
        await storage.redis.incr("visits")
        print((await storage.redis.info())["process_id"], flush=True)
        sys.stdin.read()

asyncio.run(main())
"""


async def user(state_dir):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", USER, state_dir, stdin=pipe, stdout=pipe)
    return process, int(await process.stdout.readline())


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_commands_share_one_server_which_ends_with_the_last_and_keeps_its_data(tmp_path):
    state_dir = tmp_path / ("a long name with spaces, 100% " * 5)
    (first, server), (second, same), (third, also) = await asyncio.gather(*(user(state_dir) for _ in range(3)))
    assert server == same == also

    await first.communicate(b"")
    second.kill()
    await second.communicate()
    assert is_running(server)
    await third.communicate(b"")
    assert not is_running(server)

    async with open_storage(Config(state_dir=state_dir)) as storage:
        assert await storage.redis.get("visits") == b"3"
        assert await storage.redis.config_get("port") == {"port": "0"}
    assert (state_dir / "valkey").stat().st_mode & 0o777 == 0o700


async def test_the_server_ends_when_its_last_user_is_killed(tmp_path):
    process, server = await user(tmp_path)

    process.kill()
    await process.communicate()

    async with asyncio.timeout(10):
        while is_running(server):
            await asyncio.sleep(0.05)


async def test_damaged_data_is_reported_and_left_as_it_is(tmp_path):
    async with open_storage(Config(state_dir=tmp_path)):
        pass
    (data,) = tmp_path.glob("valkey/appendonlydir/*.incr.aof")
    data.write_text("not a command\n")

    with pytest.raises(Problem, match="did not start"):
        async with open_storage(Config(state_dir=tmp_path)):
            pass
    assert data.read_text() == "not a command\n"
