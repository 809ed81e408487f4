"""The first look."""

from collections.abc import Iterator, Sequence

from crosscheck.bot.triage.findings import Triage
from crosscheck.handlers.views.parts import Code, Post, Prose, Tone, bold, faint, line
from crosscheck.handlers.views.words import evidence_buttons


def triage_post(key: str, at: float, results: Sequence[Triage]) -> Post:
    worst_first = sorted(results, key=lambda result: not _in_trouble(result))
    prose = [part for result in worst_first for part in _result(result)]
    buttons = evidence_buttons(finding.evidence for result in results for finding in result.findings)
    tone: Tone = "bad" if any(map(_in_trouble, results)) else "plain"
    return Post(key, at, "First look, by rules", (*prose, buttons), tone, live=any(each.pending for each in results))


def _in_trouble(result: Triage) -> bool:
    return bool(result.unreachable) or any(finding.level == "bad" for finding in result.findings)


def _result(result: Triage) -> Iterator[Prose]:
    yield line(bold(f"{result.service} on {result.host}"))
    if result.pending:
        yield line(faint("Still looking."))
    if result.unreachable:
        yield line(result.unreachable)
    for finding in result.findings:
        text = f"not checked: {finding.text}" if finding.level == "not checked" else finding.text
        source = faint(f" {finding.evidence}" if finding.evidence and text else "")
        yield line(f"{finding.topic}: ", bold(text) if finding.level == "bad" else text, source)
        if finding.lines:
            yield Code("\n".join(finding.lines))
