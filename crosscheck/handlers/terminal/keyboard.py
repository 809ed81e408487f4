"""Asking the person at the terminal, without blocking the event loop."""

import asyncio
import sys
import termios

from rich.console import Console
from rich.text import Text


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


async def confirm(console: Console, question: str) -> bool | None:
    """None if there is nobody to ask."""
    while can_ask():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed before the question is no answer to it.
        console.print(Text(f"{question} [y/N] ", "bold"), end="")
        if not (typed := await _read_line()):
            break
        if (answer := typed.strip().lower()) in ("y", "yes", "n", "no", ""):
            return answer.startswith("y")
    return None


async def _read_line() -> str:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline()
