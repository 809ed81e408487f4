"""The read guard: shell text in, and either a command that only reads or a refusal out."""

from crosscheck.bot.hosts.guard.program import Program, Scope
from crosscheck.bot.hosts.guard.read import Pipeline, Read, judge

__all__ = ["Pipeline", "Program", "Read", "Scope", "judge"]
