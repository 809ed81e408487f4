"""Puts a read that is allowed in the place of a familiar one that is not. What it puts there is judged as usual."""

import re
import shlex

from crosscheck.bot.hosts.guard.parse import Command, commands
from crosscheck.bot.hosts.guard.rules import rules


def rewritten(command: Command) -> list[Command] | None:
    written = shlex.join(word.text for word in command.words)
    for rewrite in rules().rewrites:
        if found := rewrite.written.fullmatch(written):
            parts = found.groupdict("")
            parts["packages"] = _any_spelling(parts.get("packages", "").split())
            return _in_place_of(command, commands(rewrite.runs.format_map(parts)))
    return None


def _in_place_of(command: Command, pipeline: list[Command]) -> list[Command]:
    pipeline[0].joiner, pipeline[0].inputs = command.joiner, command.inputs
    for stage in pipeline:
        stage.outputs = command.outputs if stage is pipeline[-1] else command.silencers
    return pipeline


def _any_spelling(packages: list[str]) -> str:
    """A glob for their folders, whose case and punctuation vary with the tool that built them."""
    spelled = (re.sub(r"[_.-]", "[_.-]", name.lower()) for name in packages)
    globs = [re.sub(r"[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", name) for name in spelled]
    return f"{{{','.join(globs)}}}" if len(globs) > 1 else "".join(globs)
