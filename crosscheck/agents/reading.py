"""The tools with which agents look at hosts. Whatever they see is stored as evidence first."""

from typing import Any

from crosscheck.agents.desk import fenced
from crosscheck.agents.tool import Tool
from crosscheck.bot import checks
from crosscheck.bot.errors import Refused
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.hosts.host import Output
from crosscheck.bot.records import Record
from crosscheck.bot.sessions import evidence
from crosscheck.bot.sessions.log import Session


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
            lambda call: f"{call.host}: {call.command}",
        ),
        Tool(
            "check",
            "Send one HTTP request to a service, or run one read on its host, and have code judge the result. "
            "Use it to reproduce the fault, to read /metrics or /server_info, and to try a plan's check.",
            RunCheck,
            check,
            lambda call: f"{call.service}: {call.check.probe.partition(' {')[0]}",
        ),
    ]
