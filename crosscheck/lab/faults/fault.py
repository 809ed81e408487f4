"""What makes up a fault."""

from collections.abc import Callable
from dataclasses import dataclass

from crosscheck.lab.messages import Reply, Request


@dataclass(frozen=True)
class Scene:
    """Where things are on the host that has the fault."""

    host: str
    service: str
    launch_file: str
    engine_source: str


@dataclass(frozen=True)
class Fault:
    flags: tuple[str, ...]
    """The engine's flags, as lines of its launch command."""
    report: str
    script: Callable[[Scene, Request], Reply]
    """Scripted model replies. They exercise the machinery and say nothing about any model's skill."""
