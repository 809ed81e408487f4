"""Following numbers over time, by repeating one read."""

import asyncio
import re
import time

from crosscheck.bot.errors import Refused
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.hosts.host import Output

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")
_MOST_LINES = 16
_MOST_CHARACTERS = 20_000
_SPARE_SECONDS = 30


async def sample(fleet: Fleet, host: str, command: str, *, count: int, every: float) -> Output:
    """Each line of the command's output is one series, whose value is the last number on the line."""
    began, first = time.monotonic(), await fleet.read(host, command)
    lines = _numbered_lines(first)
    if not 0 < len(lines) <= _MOST_LINES:
        raise Refused(
            f"To be sampled, a command must succeed and print 1 to {_MOST_LINES} lines with a number in each. "
            f"This one gave {first.ending} and {len(lines)} such lines. Try it with `read`."
        )
    series, gaps = [[(0.0, value)] for _, value in lines], []
    for turn in range(1, count):
        await asyncio.sleep(began + turn * every - time.monotonic())
        if (at := time.monotonic() - began) > count * every + _SPARE_SECONDS:
            gaps.append(f"stopped after {turn} samples, because the reads were slow")
            break
        output = await fleet.read(host, command)
        if len(latest := _numbered_lines(output)) == len(lines):
            for points, (_, value) in zip(series, latest, strict=True):
                points.append((at, value))
        else:
            gaps.append(f"at {at:.1f} s it gave {output.ending} and {len(latest)} lines with a number")
    described = [_describe(label, points) for (label, _), points in zip(lines, series, strict=True)]
    ending = f"{len(series[0])} samples"
    return Output(host, f"every {every:g} s: {first.command}", "\n".join([*described, *gaps]), 0, ending)


def _numbered_lines(output: Output) -> list[tuple[str, float]]:
    """Each line that has a number, with N in place of its last one, and that number."""
    found = []
    for line in output.text[:_MOST_CHARACTERS].splitlines() if output.status == 0 else ():
        for number in list(_NUMBER.finditer(line))[-1:]:
            found.append((" ".join(f"{line[: number.start()]}N{line[number.end() :]}".split()), float(number[0])))
    return found


def _describe(label: str, points: list[tuple[float, float]]) -> str:
    (_, first), (seconds, last) = points[0], points[-1]
    values = [value for _, value in points]
    rate = f", {(last - first) / seconds * 60:+.6g} a minute" if seconds else ""
    return (
        f"{label}: from {first:.12g} to {last:.12g} in {seconds:.1f} s{rate}; "
        f"least {min(values):.12g}, most {max(values):.12g}\n  "
        + ", ".join(f"{at:.1f} s: {value:.12g}" for at, value in points)
    )
