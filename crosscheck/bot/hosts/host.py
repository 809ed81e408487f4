"""A host as the rest of the bot sees it. What is meant for people or models comes back masked."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpx2

from crosscheck.bot import config
from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.routines import FED_READ, FETCH, READ
from crosscheck.bot.hosts.ssh import OUTPUT_LIMIT, Connection, PortClosed
from crosscheck.bot.masking import Masker

READ_SECONDS = 30
_TIMED_OUT = (124, 137, -9, -15)  # GNU timeout gives a status; busybox leaves the signal to show.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x01-\x08\x0b-\x1f\x7f-\x9f]")

_tls = cache(httpx2.create_ssl_context)  # Loading the trusted certificates takes longer than a request.


@dataclass(frozen=True)
class Output:
    """What one read or request gave."""

    host: str
    command: str
    text: str
    status: int | None
    """The exit status or HTTP status. None if it did not finish."""
    ending: str
    """How it ended, in a few words."""


@dataclass(frozen=True)
class File:
    """A file's exact bytes, unmasked. It is never stored or shown."""

    path: str
    content: bytes


@dataclass(frozen=True)
class Host:
    name: str
    connection: Connection
    masker: Masker
    settings: config.Host
    show_prompts: bool

    async def read(
        self, shell: str, *, shown_as: str | None = None, timeout: int = READ_SECONDS, feed: str | None = None
    ) -> Output:
        """Run a command that code wrote or the guard rebuilt. `feed` is its standard input."""
        routine, fed = (READ, None) if feed is None else (FED_READ, feed.encode())
        result = await self.connection.run(routine, str(timeout), shell, timeout=timeout + 3, feed=fed)
        if result.status not in (None, *_TIMED_OUT):
            return self._output(shown_as or shell, result.output, result.status, f"exit {result.status}")
        # A secret that is cut in two may no longer look like one, so the unfinished line goes.
        lines = result.output[: result.output.rfind(b"\n") + 1]
        ending = "cut off at 1 MiB" if len(result.output) > OUTPUT_LIMIT / 2 else f"stopped after {timeout} s"
        return self._output(shown_as or shell, lines, None, ending)

    async def fetch(self, path: str) -> File:
        result = await self.connection.run(FETCH, path)
        if result.status != 0:
            why = "it is too large or too slow" if result.status is None else self.plain(result.output).strip()
            raise Refused(f"Cannot read {path} on {self.name}: {why}.")
        real_path, _, content = result.output.partition(b"\n")
        return File(real_path.decode(errors="replace"), content)

    async def request(
        self, url: str, body: Mapping[str, object] | None, *, api_key: str | None = None, timeout: float
    ) -> Output:
        """GET, or POST a body, to a URL as the host sees it."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body, ensure_ascii=False))
        command = f"{method} {url} {content or ''}".strip()
        headers = {"content-type": "application/json", "accept-encoding": "identity"}
        if api_key:
            headers["authorization"] = f"Bearer {api_key}"
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        received = bytearray()
        try:
            async with (
                asyncio.timeout(timeout),
                self.connection.tunnel(parts.hostname or "", port) as socket,
                httpx2.AsyncClient(transport=httpx2.AsyncHTTPTransport(_tls(), uds=socket), timeout=None) as client,
                client.stream(method, url, content=content, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > OUTPUT_LIMIT:
                        break
        except (TimeoutError, PortClosed, httpx2.HTTPError) as error:
            await self.read("pwd")  # The silence is the service's only if the host itself still answers.
            why = f" in {timeout:g} s" if isinstance(error, TimeoutError) else f": {str(error) or 'it hung up'}"
            return self._output(command, b"", None, f"no answer{why}")
        return self._output(command, bytes(received), response.status_code, f"HTTP {response.status_code}")

    def plain(self, raw: bytes) -> str:
        """Masked text, free of anything that a terminal would act on."""
        text = raw.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        return self.masker.mask(_TERMINAL_CODES.sub("", text)).replace("\0", " ")

    def _output(self, command: str, raw: bytes, status: int | None, ending: str) -> Output:
        return Output(self.name, self.masker.mask(command), self.plain(raw), status, ending)
