"""Storing what was read, and finding quotes in it."""

import re
import secrets

from crosscheck.bot.answers import Quote
from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.host import Output
from crosscheck.bot.sessions.events import Observed
from crosscheck.bot.sessions.log import Session

SESSION_LIMIT = 32 * 2**20
"""Compressed bytes of evidence in one session."""
_COMMAND_LENGTH = 2000
_SHORTEST_QUOTE = 3


async def keep(session: Session, output: Output) -> str | None:
    """Store an output and give its id, or None if the session is full."""
    if sum(each.stored_bytes for each in session.state.evidence.values()) >= SESSION_LIMIT:
        return None
    key = f"evidence:{secrets.token_hex(6)}"
    size = await session.store(key, 0, output.text)
    command = output.command[:_COMMAND_LENGTH]
    await session.append(Observed(host=output.host, command=command, ending=output.ending, key=key, stored_bytes=size))
    return next(name for name, each in reversed(session.state.evidence.items()) if each.key == key)


async def body(session: Session, evidence: str) -> str | None:
    """None if there is no such evidence, or if it has expired."""
    observed = session.state.evidence.get(evidence)
    parts = await session.load(observed.key) if observed else []
    return parts[0] if parts else None


async def find(session: Session, quote: Quote) -> Quote | None:
    """The quote as the evidence itself spells it, or None if it is not there. Only spacing may differ."""
    text, wanted = await body(session, quote.evidence), quote.text.split()
    if text is None:
        return None
    observed = session.state.evidence[quote.evidence]
    if re.search(r"\becho\b", observed.command) and _search(wanted, re.sub(r"""["'\\]""", "", observed.command)):
        return None  # The agent put those words there itself.
    found = _search(wanted, f"{observed.ending}\n{text}")
    if not found or (len(found) < _SHORTEST_QUOTE and found not in text.split()):
        return None
    return Quote(evidence=quote.evidence, text=found)


async def page(session: Session, evidence: str, first_line: int, count: int) -> str:
    """Numbered lines, counted from 1."""
    return excerpt("\n".join((await _numbered(session, evidence))[first_line - 1 :][:count]))


async def search(session: Session, evidence: str, text: str, context: int = 0) -> str:
    """The numbered lines that hold this text, in any case."""
    return excerpt("\n".join(line for line in await _numbered(session, evidence) if text.lower() in line.lower()))


async def _numbered(session: Session, evidence: str) -> list[str]:
    if (text := await body(session, evidence)) is None:
        raise Refused(f"There is no evidence {evidence}, or it has expired.")
    return [f"{number}: {line}" for number, line in enumerate(text.splitlines(), 1)]


def excerpt(text: str, length: int = 12_000) -> str:
    """Both ends of a long text."""
    if len(text) <= length:
        return text
    head, tail = text[: length // 2], text[-(length // 2) :]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"


def _search(words: list[str], text: str) -> str | None:
    match = re.search(r"\s+".join(map(re.escape, words)), text)
    return match[0] if match else None
