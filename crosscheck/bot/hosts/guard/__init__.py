"""The read guard: shell text in, and either a command that only reads or a refusal out."""

from crosscheck.bot.hosts.guard.read import Program, Read, judge

__all__ = ["Program", "Read", "judge"]
