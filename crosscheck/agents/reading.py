"""The tools with which agents look at hosts. Whatever they see is stored as evidence first."""

from collections.abc import Sequence
from typing import Any

from crosscheck.agents.desk import fenced
from crosscheck.agents.tool import Tool
from crosscheck.agents.transcript import Block
from crosscheck.bot import checks
from crosscheck.bot.errors import Refused
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.hosts.host import Output
from crosscheck.bot.records import Record
from crosscheck.bot.sessions import evidence
from crosscheck.bot.sessions.log import Session

_DOING_LENGTH = 200


class Read(Record):
    host: str
    command: str


class RunCheck(Record):
    service: str
    host: str | None = None
    """One of the service's hosts. The first by default."""
    check: checks.Check


def reading_tools(session: Session, fleet: Fleet) -> list[Tool[Any, str]]:
    async def shown(output: Output, verdict: str = "") -> str:
        if not (name := await evidence.keep(session, output)):
            raise Refused("This session can store no more evidence. Answer from what you have.")
        return f"{name}: {output.ending}{verdict}\n{fenced('output', evidence.excerpt(output.text))}"

    async def read(call: Read) -> str:
        return await shown(await fleet.read(call.host, call.command))

    async def check(call: RunCheck) -> str:
        output, judgement = await checks.run(call.check, fleet, await fleet.instance(call.service, call.host))
        return await shown(output, f". The check {judgement}" if call.check.expect else "")

    return [
        Tool(
            "read",
            "Run a read-only shell command on a host. Pipes, &&, ;, cd and globs work; variables, substitution "
            "and writing do not. Of long output you get both ends.",
            Read,
            read,
        ),
        Tool(
            "check",
            "Send one HTTP request to a service, or run one read on its host, and have code judge the result. "
            "Use it to reproduce the fault, to read /metrics or /server_info, and to try a plan's check.",
            RunCheck,
            check,
        ),
    ]


def in_words(calls: Sequence[Block]) -> tuple[str, ...]:
    """What these calls do, for people who watch."""
    return tuple(_in_words(call)[:_DOING_LENGTH] for call in calls)


def _in_words(call: Block) -> str:
    match call["input"]:
        case {"host": str(where), "command": str(what)} | {"service": str(where), "check": {"read": str(what)}}:
            return f"{where}: {' '.join(what.split())}"
        case {"service": str(where), "check": {"request": {"path": str(path)} as request}}:
            return f"{where}: {'GET' if request.get('body') is None else 'POST'} {path}"
    return str(call["name"])
