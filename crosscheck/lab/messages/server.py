"""Admits a request, asks the script, and keeps the record."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Self

from aiohttp import web

from crosscheck.lab.messages.cache import PromptCache
from crosscheck.lab.messages.output import compose
from crosscheck.lab.messages.prompt import lay_out, verify_and_sign
from crosscheck.lab.messages.rules import check_conversation
from crosscheck.lab.messages.schemas import check_schemas
from crosscheck.lab.messages.script import Failure, HttpError, Json, Reply, Request
from crosscheck.lab.messages.shapes import Rejected, parse
from crosscheck.lab.messages.wire import error_response, reply_in, send, without_output

API_VERSION = "2026-10-21"
MODELS = {
    "claude-fable-5-2",
    "claude-haiku-5-5",
    "claude-opus-5-5",
    "claude-opus-5-6",
    "claude-sonnet-5-5",
    "claude-sonnet-5-6",
}
CONTEXT_TOKENS = 1_000_000
MAX_BODY_BYTES = 32 * 2**20


class MessagesServer:
    """Serves `POST /v1/messages` on a free local port for as long as the context lasts."""

    api_key = "lab-dummy-key"

    def __init__(self, respond: Callable[[Request], Awaitable[Reply | Failure]]) -> None:
        self.url = ""
        self.requests: list[Request] = []
        """The requests that reached the script."""
        self.rejections: list[str] = []
        """The message of each 400 that a broken rule caused."""
        self.usage: list[Json] = []
        """The usage reported by each response that began."""
        self._respond = respond
        self._cache = PromptCache()
        self._handlers: set[asyncio.Task[Any]] = set()
        self._crashes: list[Exception] = []

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        # aiohttp takes a timeout of 0 to mean that it should wait for ever.
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        for handler in self._handlers:
            handler.cancel()
        await self._runner.cleanup()
        if self._crashes:
            raise self._crashes[0]

    async def _handle(self, http: web.Request) -> web.StreamResponse:
        if handler := asyncio.current_task():
            self._handlers.add(handler)
            handler.add_done_callback(self._handlers.discard)
        if (http.method, http.path) != ("POST", "/v1/messages"):
            return error_response(HttpError(404, "not_found_error", "Not found"))
        if http.headers.get("authorization") != f"Bearer {self.api_key}":
            return error_response(HttpError(401, "authentication_error", "Invalid API key"))
        try:
            return await self._answer(http)
        except web.HTTPRequestEntityTooLarge:
            return error_response(HttpError(413, "request_too_large", "Request exceeds the maximum size"))
        except Rejected as rejection:
            self.rejections.append(str(rejection))
            return error_response(HttpError(400, "invalid_request_error", str(rejection)))

    async def _answer(self, http: web.Request) -> web.StreamResponse:
        if http.headers.get("anthropic-version") != API_VERSION:
            raise Rejected(f"anthropic-version: header is required and must be {API_VERSION}")
        request = Request(parse(await http.read()))
        if request.model not in MODELS:
            return error_response(HttpError(404, "not_found_error", f"model: {request.model}"))
        check_schemas(request.body)
        check_conversation(request.body)
        parts = lay_out(request.body)
        if (size := sum(part.tokens for part in parts)) > CONTEXT_TOKENS:
            raise Rejected(f"prompt is too long: {size} tokens > {CONTEXT_TOKENS} maximum")
        signature = verify_and_sign(parts)
        quote = self._cache.quote(request.body, parts)
        self.requests.append(request)
        streaming = request.body.get("stream", False)
        try:
            answer = await self._respond(request)
            if (response := without_output(answer, streaming)) is not None:
                return response
            output = compose(request, reply_in(answer), signature, quote.usage)
        except Exception as crash:  # noqa: BLE001 - raised again when the context ends
            self._crashes.append(crash)
            failed = error_response(HttpError(500, "api_error", "Internal server error"))
            failed.headers["x-should-retry"] = "false"
            return failed
        self._cache.store(quote)
        self.usage.append(output.usage if isinstance(answer, Reply) else output.opening_usage)
        return await send(http, answer, output, streaming)
