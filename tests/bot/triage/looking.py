"""Triage as a person sees it."""

from crosscheck.bot.triage.first_look import triage
from crosscheck.handlers.views.parts import Code, Line
from crosscheck.handlers.views.triage import triage_post

HEALTHY = ("--model-path m", "--tool-call-parser kimi_k2", "--reasoning-parser kimi_k2", "--enable-metrics")


async def unstored(output):
    return None


def shown(results):
    """The post, as one text for each line or block."""
    parts = [part for part in triage_post("triage", 0, results).parts if isinstance(part, Line | Code)]
    return [part.text if isinstance(part, Code) else "".join(span.text for span in part.spans) for part in parts]


async def first_look(fleet):
    return shown(await triage(fleet, ["kimi"], unstored))
