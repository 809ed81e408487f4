"""A private Unix socket that leads to a port over SSH, and leaves nothing open however its use ends."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncssh

_TURNS_TO_ACCEPT = 4  # Of the event loop. A socket that is half accepted when its listener closes is never closed.


class _Accepted(asyncssh.SSHPathForwardTracker):
    """The library only half-closes these, and then waits on a service that may hang for ever."""

    def __init__(self) -> None:
        self.forwarders: list[asyncssh.SSHForwarder] = []

    def connection_made(self, forwarder: asyncssh.SSHForwarder) -> None:
        self.forwarders.append(forwarder)


@asynccontextmanager
async def forwarding(connection: asyncssh.SSHClientConnection, address: str, port: int) -> AsyncIterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        path, accepted = f"{folder}/s", _Accepted()
        forward = connection.forward_local_path_to_port(path, address, port, tracker_factory=lambda: accepted)
        opening = asyncio.ensure_future(forward)
        try:
            await asyncio.shield(opening)  # If it were cancelled half way, asyncio would leave its socket open.
            yield path
        finally:
            await asyncio.shield(_close(opening, accepted))


async def _close(opening: asyncio.Future[asyncssh.SSHListener], accepted: _Accepted) -> None:
    listener = await opening
    for _ in range(_TURNS_TO_ACCEPT):
        await asyncio.sleep(0)
    listener.close()
    for forwarder in accepted.forwarders:
        forwarder.close()
