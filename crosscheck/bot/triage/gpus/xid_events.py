"""The NVIDIA driver's errors in the kernel log, each with its entry in `xids.toml`."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from crosscheck.bot.records import Record
from crosscheck.bot.triage.faults import Cause, Gravity
from crosscheck.bot.triage.kernel_log import Entry

WANTED = "Xid |NVRM: The NVIDIA GPU|fallen off the bus"
"""The lines that are worth fetching, for grep -E."""
_OFF_THE_BUS = 79
_ADDRESS = re.compile(r"(?i)([0-9a-f]{4,8}):([0-9a-f]{2}:[0-9a-f]{2})\b")
_XID = re.compile(r"\b(S?Xid) \((?:PCI:)?[0-9a-fA-F:.]+\): (\d{1,6}),")
_FATAL = re.compile(r"(?i)(?<!non-)(?<!non )\bfatal\b")


class Action(Record):
    words: str
    level: Gravity | None = None


class Code(Record):
    meaning: str
    action: str
    if_fatal: str | None = None
    cause: Cause = "unclear"
    burst: int = 180
    repeats: Literal["often", "card", "unit", "never"] = "often"


class Catalogue(Record):
    actions: Mapping[str, Action]
    recoveries: Mapping[int, str]
    codes: Mapping[int, Code]
    unknown: Code
    switch: Code


XIDS = Catalogue.model_validate(tomllib.loads(files(__package__).joinpath("xids.toml").read_text("utf-8")))


@dataclass(frozen=True)
class Event:
    name: str
    address: str
    code: Code
    entry: Entry

    @property
    def action(self) -> str:
        return self.code.if_fatal if self.code.if_fatal and _FATAL.search(self.entry.text) else self.code.action


def pci_address(text: str) -> str | None:
    """The first address in a text, spelt one way: the kernel, sysfs and nvidia-smi each have their own."""
    found = _ADDRESS.search(text)
    return found and f"{int(found[1], 16):04x}:{found[2].lower()}"


def events(log: Iterable[Entry]) -> Iterator[Event]:
    named = None
    for entry in log:
        if (xid := _XID.search(entry.text)) and (address := pci_address(xid[0])):
            code = XIDS.switch if xid[1] == "SXid" else XIDS.codes.get(int(xid[2]), XIDS.unknown)
            yield Event(f"{xid[1]} {xid[2]}", address, code, entry)
            continue
        # One form of this message names the card two lines before it says what happened.
        message = entry.text.partition("NVRM:")[2]
        named = pci_address(message) or named
        if named and "fallen off the bus" in message:
            yield Event("A driver error", named, XIDS.codes[_OFF_THE_BUS], entry)
