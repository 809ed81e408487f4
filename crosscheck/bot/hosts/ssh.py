"""One kept SSH connection to a host, whose key is always verified."""

import asyncio
import socket
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import asyncssh

from crosscheck.bot import config
from crosscheck.bot.errors import Problem
from crosscheck.bot.hosts.routines import START_MARK, Routine

OUTPUT_LIMIT = 2**20
_CHANNELS = 6  # OpenSSH allows ten, and frees a closed one a little late.
_CONNECT_SECONDS = 10


class Unreachable(Problem):
    """The host could not be asked, so nothing is known about it."""


class PortClosed(Problem):
    """The host is there, but nothing listens on the port."""


@dataclass(frozen=True)
class Result:
    output: bytes
    status: int | None
    """None if we stopped listening, at the limit of bytes or of time."""


class Connection:
    def __init__(
        self, name: str, settings: config.Host, ssh_config: Path | None, handshakes: asyncio.Semaphore
    ) -> None:
        self._name = name
        self._target = settings.ssh
        self._ssh_config = ssh_config
        self._handshakes = handshakes
        self._channels = asyncio.Semaphore(_CHANNELS)
        self._attempt: asyncio.Task[asyncssh.SSHClientConnection] | None = None

    async def run(self, routine: Routine, *arguments: str, timeout: float = 30, feed: bytes | None = None) -> Result:
        async with self._channels:
            connection = await self._connection()
            with self._explaining():
                received, status = await _exchange(connection, routine.script(*arguments), feed, timeout)
        noise, started, output = received.partition(START_MARK)
        if not started:
            said = noise.decode(errors="replace").strip()[-300:] or "nothing"
            raise Unreachable(f"{self._name} let us in but ran no command. Check the account. It said: {said}")
        return Result(output[:OUTPUT_LIMIT], status)

    @asynccontextmanager
    async def tunnel(self, address: str, port: int) -> AsyncIterator[str]:
        """A private Unix socket that leads to this port, as the host sees it. Raises if the port is closed."""
        connection = await self._connection()
        async with AsyncExitStack() as stack:
            path = f"{stack.enter_context(tempfile.TemporaryDirectory())}/s"
            with self._explaining():
                # A forward hides why it failed, and a closed port must not look like a lost host.
                try:
                    _, knock = await connection.open_connection(address, port)
                except asyncssh.ChannelOpenError as error:
                    if error.code == asyncssh.OPEN_CONNECT_FAILED:
                        raise PortClosed(f"nothing accepts connections on {address}:{port}") from None
                    raise Unreachable(
                        f"{self._name} forbids port forwarding, which requests need. Set AllowTcpForwarding."
                    ) from None
                knock.close()
                await stack.enter_async_context(connection.forward_local_path_to_port(path, address, port))
            try:
                yield path
            finally:
                if connection.is_closed():
                    raise self._unreachable(ConnectionResetError())

    async def close(self) -> None:
        if self._attempt:
            self._attempt.cancel()
            for connection in await asyncio.gather(self._attempt, return_exceptions=True):
                if isinstance(connection, asyncssh.SSHClientConnection):
                    connection.close()
                    await connection.wait_closed()

    async def _connection(self) -> asyncssh.SSHClientConnection:
        """Callers share one attempt, so a dead host costs them one wait and not one each."""
        attempt = self._attempt
        if not attempt or (attempt.done() and (attempt.exception() or attempt.result().is_closed())):
            attempt = self._attempt = asyncio.create_task(self._connect())
        return await asyncio.shield(attempt)

    async def _connect(self) -> asyncssh.SSHClientConnection:
        user, _, address = self._target.rpartition("@")
        host, _, port = address.partition(":")
        settings: dict[str, Any] = {
            "host": host,
            "port": int(port) if port else (),
            "username": user or (),
            "config": [self._ssh_config] if self._ssh_config else (),
            "agent_forwarding": False,
            "request_pty": False,
            "connect_timeout": _CONNECT_SECONDS,
            "keepalive_interval": 10,
        }
        async with self._handshakes:
            with self._explaining():
                if (await asyncssh.SSHClientConnectionOptions.construct(**settings)).known_hosts is None:
                    raise Unreachable(
                        f"The SSH config turns off host key checks for {self._name}. Set UserKnownHostsFile."
                    )
                return await asyncssh.connect(**settings)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (asyncssh.Error, OSError, ValueError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> Unreachable:
        return Unreachable(f"Cannot reach {self._name} ({self._target}): {_explain(error)}")


async def _exchange(
    connection: asyncssh.SSHClientConnection, script: bytes, feed: bytes | None, timeout: float
) -> tuple[bytes, int | None]:
    received = bytearray()
    process = await asyncio.wait_for(connection.create_process("sh", encoding=None, stderr=asyncssh.DEVNULL), timeout)
    try:
        process.stdin.write(script)
        if feed is None:
            process.stdin.write_eof()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while chunk := await process.stdout.read(2**16):
                    received += chunk
                    if feed is not None and START_MARK in received:
                        with suppress(BrokenPipeError):
                            process.stdin.write(feed)
                            process.stdin.write_eof()
                        feed = None
                    if len(received) > OUTPUT_LIMIT:
                        return bytes(received), None
                await process.wait_closed()
                if process.returncode is None:
                    raise ConnectionResetError
        return bytes(received), process.returncode
    finally:
        process.close()


def _explain(error: Exception) -> str:
    match error:
        case asyncssh.HostKeyNotVerifiable():
            return (
                "its host key is unknown or has changed. Compare the fingerprint with one you trust, "
                "then record it in known_hosts, for instance by logging in once with ssh."
            )
        case asyncssh.PermissionDenied():
            return "it accepted none of our keys. Check the user name, and IdentityFile in the SSH config."
        case socket.gaierror():
            return "its name does not resolve. Check the spelling, or define it in the SSH config."
        case TimeoutError():
            return "it did not answer in time. Check that it is up and that no firewall is in the way."
        case ConnectionRefusedError():
            return "it refused the connection. Check that sshd runs there, and on which port."
        case asyncssh.ConnectionLost() | ConnectionResetError() | BrokenPipeError():
            return "the connection dropped. Check the host and the network, then try again."
        case _:
            return f"{error}. Check that ssh reaches it from here with the same config."
