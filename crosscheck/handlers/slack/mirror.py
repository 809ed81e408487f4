"""Making one Slack thread match its session's posts."""

import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import Any

from redis.asyncio import Redis
from slack_sdk.web.async_client import AsyncWebClient

from crosscheck.bot.records import Record
from crosscheck.bot.sessions.events import Thread
from crosscheck.bot.sessions.log import Session
from crosscheck.handlers.slack.api import BAD_BLOCKS, FAILURES, Rejected, error_code, persist, rejections, wait_after
from crosscheck.handlers.slack.blocks import Drawing, digest, draw, pages
from crosscheck.handlers.views.parts import Buttons, Post, line
from crosscheck.handlers.views.plain import plain_text
from crosscheck.handlers.views.thread import thread as posts_of

logger = logging.getLogger(__name__)

_CLOCK_SECONDS = 10
"""How often a live post is redrawn when nothing but its clock has moved."""


class EditPace:
    """Slack allows the whole app about 50 edits a minute. Live posts take turns at 40, and the rest go first."""

    _SPACING = 1.5

    def __init__(self) -> None:
        self.paused_until = 0.0
        self._next = 0.0

    def book(self) -> float:
        turn = max(time.monotonic(), self._next, self.paused_until)
        self._next = turn + self._SPACING
        return turn


class Sent(Record):
    ts: str | None = None
    digest: str | None = None
    """None while it is not known whether the post arrived."""
    filed: bool = False


class Mirror:
    def __init__(
        self,
        session: Session,
        thread: Thread,
        redis: Redis,
        client: AsyncWebClient,
        pace: EditPace,
        send: Callable[..., Awaitable[None]],
    ) -> None:
        self._session = session
        self._thread = thread
        self._redis = redis
        self._client = client
        self._pace = pace
        self._send = send
        self._sent: dict[str, Sent] = {}
        self._turn: float | None = None
        self._setbacks: dict[str, tuple[int, float]] = {}
        """For each post whose edits fail: how often, and when to try next."""

    async def catch_up(self) -> int:
        """Go on until the thread is current and nothing in it is live. Gives the version that it shows."""
        stored: Any = await self._redis.hgetall(self._session.key("slack"))
        self._sent = {key.decode(): Sent.model_validate_json(value) for key, value in stored.items()}
        while True:
            version = self._session.state.version
            posts = [page for post in posts_of(self._session.state, time.time()) for page in pages(post)]
            for post in posts:
                if not self._sent.get(post.key, Sent()).digest:
                    await self._deliver(post, self._post)
            wait = min([await self._edit_when_due(post) for post in posts], default=math.inf)
            if wait == math.inf and not any(post.live for post in posts):
                return version
            await self._session.changed(version, timeout=_CLOCK_SECONDS if wait == math.inf else wait)

    async def _edit_when_due(self, post: Post) -> float:
        """Edit the post if it is stale and may go now. Gives the seconds to wait if it may not."""
        sent = self._sent[post.key]
        if post.snapshot or not sent.ts or sent.digest == digest(post):
            return math.inf
        if post.live:
            self._turn = self._turn or self._pace.book()
        failures, retry_at = self._setbacks.get(post.key, (0, 0))
        due = max(self._pace.paused_until, retry_at, self._turn if post.live and self._turn else 0)
        if (wait := due - time.monotonic()) > 0:
            return wait
        self._turn = None if post.live else self._turn
        try:
            await self._deliver(post, self._edit)
        except FAILURES as failure:
            # Waiting here would hold back this thread's new posts, which matter more.
            retry_at = time.monotonic() + wait_after(failure, failures + 1)
            self._setbacks[post.key] = (failures + 1, retry_at)
            if error_code(failure) == "ratelimited":
                self._pace.paused_until = retry_at
            return 0
        self._setbacks.pop(post.key, None)
        return math.inf

    async def _deliver(self, post: Post, write: Callable[[Post, Drawing], Awaitable[Sent]]) -> None:
        before = self._sent.get(post.key, Sent())
        after, filed = Sent(ts=before.ts, digest=digest(post)), before.filed
        for drawing in self._drawings(post, defang=write == self._edit):
            try:
                after = await write(post, drawing)
            except Rejected as why:
                logger.error("Slack rejected %s of session %s: %s", post.key, self._session.id, why)
                if str(why) in BAD_BLOCKS:
                    continue
            else:
                if not (drawing.whole or filed or post.live):
                    await self._file(post)
                    filed = True
            break
        await self._record(post, after.model_copy(update={"filed": filed}))

    def _drawings(self, post: Post, *, defang: bool) -> Iterator[Drawing]:
        """From the best to the barest, in case Slack rejects one."""
        for columns in (True, False):
            yield draw(post, self._session.id, columns=columns, filed=not post.live, defang=defang)
        buttons = [part for part in post.parts if isinstance(part, Buttons)]
        bare = replace(post, parts=(line("Slack would not show this. It is in the file in this thread."), *buttons))
        yield replace(draw(bare, self._session.id), whole=False)

    async def _post(self, post: Post, drawing: Drawing) -> Sent:
        async def attempt() -> Sent:
            if post.key in self._sent and (arrived := await self._find(post)):
                return arrived
            await self._record(post, Sent())
            reply = await self._client.chat_postMessage(
                channel=self._thread.channel,
                thread_ts=self._thread.ts,
                text=drawing.text,
                blocks=drawing.blocks,
                unfurl_links=False,
                unfurl_media=False,
            )
            return Sent(ts=reply["ts"], digest=digest(post))

        return await persist(attempt)

    async def _find(self, post: Post) -> Sent | None:
        """An earlier attempt may have arrived although we never heard so."""
        async for page in await self._client.conversations_replies(channel=self._thread.channel, ts=self._thread.ts):
            for message in page["messages"]:
                key, _, version = (message.get("blocks") or [{}])[0].get("block_id", "").partition("@")
                if message.get("bot_id") and key == post.key:
                    return Sent(ts=message["ts"], digest=version)
        return None

    async def _edit(self, post: Post, drawing: Drawing) -> Sent:
        ts = self._sent[post.key].ts or ""
        with rejections():
            await self._client.chat_update(
                channel=self._thread.channel, ts=ts, text=drawing.text, blocks=drawing.blocks
            )
        return Sent(ts=ts, digest=digest(post))

    async def _file(self, post: Post) -> None:
        name = f"{self._session.id}-{post.key.replace(':', '-')}.txt"
        place = {"channel": self._thread.channel, "thread_ts": self._thread.ts}
        await self._send("files_upload_v2", **place, filename=name, content=plain_text(post))

    async def _record(self, post: Post, sent: Sent) -> None:
        await self._redis.hset(self._session.key("slack"), post.key, sent.model_dump_json())
        self._sent[post.key] = sent
