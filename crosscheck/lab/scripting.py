"""What scripted replies are written with."""

import re
from typing import Any, get_args

from crosscheck.agents.prompts import prompt
from crosscheck.bot.config import Role
from crosscheck.lab.messages import Call, Request


def role_of(request: Request) -> Role:
    roles: tuple[Role, ...] = get_args(Role)
    return next(role for role in roles if prompt(role) == request.body["system"] or prompt(role) in request.opening)


def read(host: str, command: str) -> Call:
    return Call("read", {"host": host, "command": command})


def claim(request: Request, basis: str, statement: str, *quotes: str) -> dict[str, Any]:
    """A claim that cites, for each quote, the first evidence in which the agent has really seen it."""
    cited = []
    for quote in quotes:
        seen = (re.match(r"E\d+", result) for result in request.results if quote in result)
        cited += [{"evidence": match[0], "text": quote} for match in seen if match][:1]
    return {"statement": statement, "basis": basis, "quotes": cited}
