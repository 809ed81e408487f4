"""The first look: hosts in trouble first, and one line for each of the rest."""

from collections.abc import Iterator, Sequence

from crosscheck.bot.triage.findings import Finding, Topic, Triage
from crosscheck.handlers.views.parts import Code, Line, Post, Prose, Span, Tone, bold, faint, line
from crosscheck.handlers.views.words import evidence_buttons

_IN_FULL = 3
"""Further hosts in trouble get a line each. A fault that hits many usually looks the same on all."""
_NOUNS: dict[Topic, str] = {"GPUs": "the GPUs", "Launch": "the launch", "Health": "health", "Changes": "recent changes"}
_TONES: tuple[Tone, ...] = ("bad", "warning", "plain")


def triage_post(key: str, at: float, results: Sequence[Triage]) -> Post:
    worst_first = sorted(results, key=lambda result: (_rank(result), not result.pending))
    in_full = [result for result in worst_first if _troubles(result)][:_IN_FULL]
    prose = [part for each in worst_first for part in (_in_full(each) if each in in_full else [_in_a_line(each)])]
    sources = [
        finding for each in worst_first for finding in (each.findings if each in in_full else _troubles(each)[:1])
    ]
    buttons = evidence_buttons(finding.evidence for finding in sources)
    tone = _TONES[min(map(_rank, results), default=-1)]
    return Post(key, at, "First look, by rules", (*prose, buttons), tone, live=any(each.pending for each in results))


def _troubles(result: Triage) -> list[Finding]:
    return [finding for level in ("bad", "notable") for finding in result.findings if finding.level == level]


def _rank(result: Triage) -> int:
    levels = {finding.level for finding in result.findings}
    return 0 if result.unreachable or "bad" in levels else 1 if "notable" in levels else 2


def _name(result: Triage) -> Span:
    return bold(f"{result.service} on {result.host}")


def _in_a_line(result: Triage) -> Line:
    if result.unreachable:
        return line(_name(result), f": {result.unreachable}")
    if troubles := _troubles(result):
        worst, *others = troubles
        more = f" and {len(others)} more" if others else ""
        return line(_name(result), f": {worst.topic}: ", *_said(worst), faint(f"{more}{_waiting(result, '. ')}"))
    fine = [finding for finding in result.findings if finding.level == "fine"]
    gists = ", ".join(dict.fromkeys(finding.gist for finding in fine if finding.gist))
    verdict = "nothing wrong so far" if result.pending else "nothing wrong found"
    said = f"{verdict} ({gists}). " if any(finding.topic == "Service" for finding in fine) else ""
    return line(_name(result), f": {said}", faint(f"{_unchecked(result)}{_waiting(result, ' ')}".strip()))


def _in_full(result: Triage) -> Iterator[Prose]:
    yield line(_name(result), faint(_waiting(result, " ")))
    for finding in _troubles(result):
        yield line(f"{finding.topic}: ", *_said(finding))
        yield from _quoted(finding)
    context = [finding for finding in result.findings if finding.level == "fine" and finding.context]
    for topic in dict.fromkeys(finding.topic for finding in context):
        alike = [finding for finding in context if finding.topic == topic]
        if brief := [span for each in alike if not each.lines for span in ("; ", *_said(each))][1:]:
            yield line(f"{topic}: ", *brief)
        for finding in (each for each in alike if each.lines):
            yield line(f"{topic}: ", *_said(finding))
            yield from _quoted(finding)
    if unchecked := _unchecked(result):
        yield line(faint(unchecked))


def _said(finding: Finding) -> tuple[str | Span, Span]:
    source = faint(f" {finding.evidence}" if finding.evidence and finding.text else "")
    return bold(finding.text) if finding.level == "bad" else finding.text, source


def _quoted(finding: Finding) -> list[Code]:
    return [Code("\n".join(finding.lines))] if finding.lines else []


def _unchecked(result: Triage) -> str:
    checked = {finding.topic for finding in result.findings if finding.level != "not checked"}
    gaps = [_gap(each, partly=each.topic in checked) for each in result.findings if each.level == "not checked"]
    return f"Not checked: {'; '.join(dict.fromkeys(gaps))}." if gaps else ""


def _gap(finding: Finding, *, partly: bool) -> str:
    name = finding.gist or f"{'part of ' if partly else ''}{_noun(finding.topic)}"
    # These are usually a slip in the config, which the reason tells how to mend.
    return (
        f"{name} ({finding.text.rstrip('.')})"
        if finding.topic in ("Service", "Health", "Logs") and not partly
        else name
    )


def _noun(topic: Topic) -> str:
    return _NOUNS.get(topic, f"the {topic.lower()}")


def _waiting(result: Triage, lead: str) -> str:
    awaited = ", ".join(map(_noun, result.awaited)) or "the host"
    return f"{lead}Still waiting for: {awaited}." if result.pending else ""
