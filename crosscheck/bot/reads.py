"""Runs a judged read. A pipeline is cut before each filter, so that what flows into it is masked on the way."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from crosscheck.bot.hosts.guard import Pipeline, Program, Read
from crosscheck.bot.hosts.guard.requests import Request
from crosscheck.bot.hosts.guard.script import output_and_errors, raise_if_refused, script
from crosscheck.bot.hosts.host import Host, Output
from crosscheck.bot.hosts.intake import for_display
from crosscheck.bot.hosts.routines import READ_LIMIT
from crosscheck.bot.services.instance import Instance

_NO_ANSWER, _HTTP_ERROR, _TOO_SLOW = 7, 22, 28  # as curl exits

_Leg = tuple[Program, ...]
"""As much of a pipeline as one round trip can run."""


@dataclass(frozen=True)
class _Result:
    output: str
    errors: str
    status: int


class _Unfinished(Exception):
    """A limit of time or size was reached. The argument says which."""


async def run(read: Read, command: str, host: Host, services: Mapping[str, Instance], seconds: int) -> Output:
    if any(program.filter or program.request for program in read.programs):
        return await _SplitRead(host, services, seconds).run(read, command)
    output = await host.read(script(read), shown_as=command, timeout=seconds, overheard=True)
    raise_if_refused(output.content, output.status)
    return output


class _SplitRead:
    """Does the shell's part between round trips: it follows `&&`, `||` and `cd`, and keeps the time."""

    def __init__(self, host: Host, services: Mapping[str, Instance], seconds: int) -> None:
        self._host = host
        self._services = services
        self._deadline = time.monotonic() + seconds
        self._too_late = f"stopped after {seconds} s"
        self._moves: list[Pipeline] = []
        self._shown: list[str] = []
        self._complaint = ""

    async def run(self, read: Read, command: str) -> Output:
        status = 0
        try:
            for pipeline in read.pipelines:
                if {";": True, "&&": status == 0, "||": status != 0}[pipeline.joiner]:
                    status = await self._pipeline(pipeline)
        except _Unfinished as why:
            return self._output(command, None, str(why))
        return self._output(command, status, f"exit {status}")

    async def _pipeline(self, pipeline: Pipeline) -> int:
        legs = _legs(pipeline.programs)
        feed, status, unread = None, 0, 0
        for leg in legs:
            request = leg[0].request
            result = await (self._request(request) if request else self._leg(leg, feed, last=leg is legs[-1]))
            self._shown.append(errors := for_display(result.errors))
            self._complaint = self._complaint or errors.strip().partition("\n")[0]
            # A filter that could not open its files would have failed.
            feed, status = result.output, max(result.status, unread)
            unread = result.status if leg[-1].stands_in else 0
        self._shown.append(feed or "")
        if pipeline.programs[0].name == "cd" and status == 0:
            self._moves.append(replace(pipeline, joiner="&&"))
        return status

    async def _leg(self, leg: _Leg, feed: str | None, *, last: bool) -> _Result:
        text = script(Read((*self._moves, Pipeline("&&", leg))), errors_apart=not last)
        seconds = math.ceil(self._allowance())
        output = await self._host.read(
            text, shown_as=leg[0].name, timeout=seconds, feed=feed, overheard=last, for_filter=not last
        )
        self._complaint = self._complaint or output.complaint
        raise_if_refused(output.content, output.status)
        if output.status is not None:
            return _Result(*((output.text, "") if last else output_and_errors(output.text)), output.status)
        ending = self._too_late if time.monotonic() >= self._deadline else output.ending
        if last:
            self._shown.append(output.text)
            raise _Unfinished(ending)
        raise _Unfinished(f"{ending}, before the filter ran. Narrow what it is fed with `grep` or `tail`")

    async def _request(self, request: Request) -> _Result:
        seconds, began = min(self._allowance(), request.seconds or math.inf), time.monotonic()
        answer = await self._services[request.service].request(request.route, timeout=seconds)
        took = time.monotonic() - began
        if answer.status is None:
            status = _TOO_SLOW if took >= seconds else _NO_ANSWER
        else:
            status = _HTTP_ERROR if request.fails and answer.status >= 400 else 0
        errors = f"curl: ({status}) {answer.ending}\n" if status and request.shows_errors else ""
        return _Result(request.printed(answer.status, answer.text, took), errors, status)

    def _allowance(self) -> float:
        """The seconds that are left, if there is room for more output."""
        if sum(map(len, self._shown)) > READ_LIMIT:
            raise _Unfinished(f"cut off at {READ_LIMIT // 2**20} MiB")
        if (left := self._deadline - time.monotonic()) <= 0:
            raise _Unfinished(self._too_late)
        return left

    def _output(self, command: str, status: int | None, ending: str) -> Output:
        shown = "".join(self._shown)
        return Output(self._host.name, self._host.masker.mask(command), shown, status, ending, self._complaint)


def _legs(programs: _Leg) -> list[_Leg]:
    cuts = [at for at in range(1, len(programs)) if programs[at].filter or programs[at - 1].request]
    return [programs[start:end] for start, end in zip([0, *cuts], [*cuts, len(programs)], strict=True)]
