"""Waiting for a restarted service to come back."""

import asyncio
import time
from collections.abc import Iterator
from typing import Literal

from crosscheck.bot.fixes.change import Change, Journal
from crosscheck.bot.services.instance import Status

_SETTLE_SECONDS = 2
"""How long a process must stay dead to count as crashed."""
_APPEARING_SECONDS = 30
"""How long after its start command has returned a service may have no process."""
_CRASH_LOOP = 3
"""This many new processes in one restart."""


def pauses() -> Iterator[float]:
    """Short at first, since small services start quickly, and two seconds during a long model load."""
    began = time.monotonic()
    while True:
        yield min(2, 0.1 + (time.monotonic() - began) / 20)


class Restart:
    """One restart of a service: with the change applied, or with it undone."""

    def __init__(self, change: Change, phase: Literal["apply", "undo"], last_load_seconds: int | None) -> None:
        timeout = change.instance.service.ready_timeout
        # With no URL to ask, only outliving the load shows that a process will not die in it.
        self._seconds_to_outlive = timeout if last_load_seconds is None else min(timeout, 2 * last_load_seconds + 10)
        self._change = change
        self._phase = phase
        self._new_pids: set[int] = set()
        self._last_seen: tuple[int | None, bool] | None = None
        self._steady_since = time.monotonic()

    async def trouble(self) -> str | None:
        """Wait until the service is ready and give None, or give what went wrong."""
        instance, pause = self._change.instance, pauses()
        while True:
            journal = await self._change.look()
            if self._phase == "apply" and ("undoing" in journal.steps or journal.ending not in (None, "kept")):
                return "was not ready when the host had to decide by itself"
            if stopping := journal.steps.get(f"{self._phase}-stopping"):
                status = await instance.status()
                replaced = f"{self._phase}-starting" in journal.steps and str(status.pid or 0) != stopping.detail
                steady = self._is_steady(status)
                if replaced and status.up:
                    health = await instance.health()
                    age = journal.steps[f"{self._phase}-starting"].age
                    outlived = age >= self._seconds_to_outlive and len(self._new_pids | {status.pid}) == 1
                    if health.status == 200 if health else outlived:
                        return None
                if trouble := self._failure(journal, status, replaced=replaced, steady=steady):
                    return trouble
            await asyncio.sleep(next(pause))

    async def is_still_up(self) -> bool:
        """Whether the process that was found ready still runs, and still answers."""
        found_ready = self._last_seen
        return await self.trouble() is None and self._last_seen == found_ready

    def _is_steady(self, status: Status) -> bool:
        if (status.pid, status.up) != self._last_seen:
            self._last_seen, self._steady_since = (status.pid, status.up), time.monotonic()
        return time.monotonic() - self._steady_since >= _SETTLE_SECONDS

    def _failure(self, journal: Journal, status: Status, *, replaced: bool, steady: bool) -> str | None:
        # Until the start command has returned, what runs may be left over from before it.
        if started := journal.steps.get(f"{self._phase}-started"):
            exit_status, _, why = started.detail.partition(" ")
            if exit_status != "0" and not (replaced and status.up):
                return f"did not restart: {why or f'the start command ended with status {exit_status}'}"
            if replaced and status.pid:
                self._new_pids.add(status.pid)
            if len(self._new_pids) >= _CRASH_LOOP:
                return "kept crashing and restarting"
            if (self._new_pids or started.age >= _APPEARING_SECONDS) and steady and not status.up:
                return "exited while starting"
        starting = journal.steps.get(f"{self._phase}-starting")
        timeout = self._change.instance.service.ready_timeout
        return f"was not ready within {timeout} s" if starting and starting.age >= timeout else None
