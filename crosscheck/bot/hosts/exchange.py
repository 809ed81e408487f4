"""One routine on one SSH channel: its script goes in, and what it prints comes back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import asyncssh

from crosscheck.bot.hosts.routines import START_MARK

_CHUNK = 2**18
_LONGEST_GREETING = 2**20
_PAUSES = (0.02, 0.05, 0.1, 0.2, *[0.5] * 20)


class NotStarted(Exception):
    """The login ran something other than our script. The message is the end of what it printed."""


@dataclass(frozen=True)
class Call:
    script: bytes
    timeout: float
    limit: int
    """Bytes of output."""
    feed: bytes | None = None


class Reply:
    """What a routine prints, free of the login's own noise. How it ended is known once that has been read."""

    def __init__(self, process: asyncssh.SSHClientProcess[bytes], call: Call) -> None:
        self.status: int | None = None
        """None if we stopped listening, at the limit of bytes or of time."""
        self.overflowed = False
        self._process = process
        self._call = call
        self._deadline = asyncio.get_running_loop().time() + call.timeout

    async def __aiter__(self) -> AsyncIterator[bytes]:
        room, chunk = self._call.limit, await self._start()
        with suppress(TimeoutError):
            while chunk := chunk or await self._read():
                self.overflowed = len(chunk) > room
                yield chunk[:room]
                if self.overflowed:
                    return
                room, chunk = room - len(chunk), b""
            self.status = self._process.returncode

    async def _start(self) -> bytes:
        self._send(self._call.script, last=self._call.feed is None)
        received = b""
        with suppress(TimeoutError):
            while START_MARK not in received and len(received) < _LONGEST_GREETING and (chunk := await self._read()):
                received += chunk
        noise, started, output = received.partition(START_MARK)
        if not started:
            raise NotStarted(noise.decode(errors="replace").strip()[-300:] or "nothing")
        if self._call.feed is not None:
            self._send(self._call.feed, last=True)
        return output

    def _send(self, data: bytes, *, last: bool) -> None:
        with suppress(BrokenPipeError):  # The other end may be done already, and reading will tell how.
            self._process.stdin.write(data)
            if last:
                self._process.stdin.write_eof()

    async def _read(self) -> bytes:
        async with asyncio.timeout_at(self._deadline):
            if chunk := await self._process.stdout.read(_CHUNK):
                return chunk
            await self._process.wait_closed()
        if self._process.returncode is None:
            raise ConnectionResetError
        return b""


@asynccontextmanager
async def exchange(connection: asyncssh.SSHClientConnection, shell: str, call: Call) -> AsyncIterator[Reply]:
    async with asyncio.timeout(call.timeout):
        process = await _open(connection, shell)
    try:
        yield Reply(process, call)
    finally:
        process.close()


async def _open(connection: asyncssh.SSHClientConnection, shell: str) -> asyncssh.SSHClientProcess[bytes]:
    """A server with a low MaxSessions refuses a channel until one of ours has closed."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return await connection.create_process(shell, encoding=None, stderr=asyncssh.DEVNULL)
        except asyncssh.ChannelOpenError:
            if connection.is_closed():
                raise ConnectionResetError from None
            if (pause := next(pauses, None)) is None:
                raise
            await asyncio.sleep(pause)
