"""What nvidia-smi says of each card: memory errors, throttling and the recovery that the driver asks for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from crosscheck.bot.triage.faults import Cause, Fault, Gravity
from crosscheck.bot.triage.gpus.xid_events import pci_address
from crosscheck.bot.triage.survey import Part, Survey

Card = Mapping[str, str]


@dataclass(frozen=True)
class _Sign:
    field: str
    value: str
    """A pattern for the whole value."""
    level: Gravity
    what: str
    action: str
    cause: Cause = "hardware"


_YES = r"Yes|[1-9]\d*"  # Drivers differ in how they spell a flag.
_REPLACE = "take the card out of service and contact the vendor"
_RESET = "drain and reset the GPU"
_COOL = "check the fans and airflow"

# Of each family, only the first sign that a card shows is reported. Idle clocks and the power cap are normal.
_FAMILIES = {
    "ECC": (
        _Sign("remapped_rows.failure", _YES, "bad", "Row remapping failed", _REPLACE),
        _Sign("ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", _YES, "bad", "Too many SRAM errors", _REPLACE),
        _Sign("remapped_rows.pending", _YES, "bad", "A faulty memory row awaits remapping", _RESET),
        _Sign("retired_pages.pending", _YES, "bad", "A faulty memory page awaits retirement", _RESET),
        _Sign("ecc.errors.uncorrected.volatile.total", _YES, "bad", "Uncorrectable ECC errors", _RESET),
    ),
    "throttling": (
        _Sign("clocks_event_reasons.hw_power_brake_slowdown", "Active", "bad", "Power brake", "check the power supply"),
        _Sign("clocks_event_reasons.hw_thermal_slowdown", "Active", "bad", "Severe thermal slowdown", _COOL),
        _Sign("clocks_event_reasons.sw_thermal_slowdown", "Active", "notable", "Thermal slowdown", _COOL),
        # NVIDIA warns that this one also shows for a moment when clocks change.
        _Sign(
            "clocks_event_reasons.hw_slowdown",
            "Active",
            "notable",
            "Hardware slowdown",
            "if it lasts, check power and cooling",
        ),
    ),
}
FIELDS = (
    *("pci.bus_id", "index", "name", "driver_version", "temperature.gpu", "memory.used", "memory.total"),
    *("gpu_recovery_action", "fabric.state"),
    *(sign.field for signs in _FAMILIES.values() for sign in signs),
)


def table(part: Part) -> list[dict[str, str]]:
    """The rows of a CSV query whose first field is the PCI address. Error messages may lie among them."""
    rows = [line.split(", ") for line in part.lines]
    header = next((row for row in rows if row[0] in ("pci.bus_id", "gpu_bus_id")), [])
    names = [re.sub(r" \[.*", "", name).replace("clocks_throttle_", "clocks_event_") for name in header]
    return [
        {**dict(zip(names, row, strict=True)), "address": address, "line": ", ".join(row)}
        for row in rows
        if len(row) == len(names) and " " not in row[0] and (address := pci_address(row[0]))
    ]


def cards(seen: Survey) -> dict[str, Card]:
    """By PCI address."""
    rows = {row["address"]: row for row in table(seen["rows"])}
    return {row["address"]: {**rows.get(row["address"], {}), **row} for row in table(seen["cards"])}


def faults(card: Card, evidence: str | None) -> Iterator[Fault]:
    where = card["address"]
    for signs in _FAMILIES.values():
        if sign := next((sign for sign in signs if re.fullmatch(sign.value, card.get(sign.field, ""))), None):
            yield Fault(sign.level, sign.what, sign.action, evidence, sign.cause, where)


def recovery(card: Card, evidence: str | None) -> Fault | None:
    where, asked = card["address"], card.get("gpu_recovery_action", "None")
    if "[GPU is lost]" in card["line"]:
        return Fault("bad", "Contact is lost", "reboot the host, then contact the vendor", evidence, "hardware", where)
    if re.fullmatch(r"[A-Za-z][\w ]{1,40}", asked) and asked not in ("None", "Not Supported"):
        return Fault("bad", "The driver asks for a recovery", f"carry out {asked!r}", evidence, where=where)
    if "[GPU requires reset]" in card["line"]:
        return Fault("bad", "The driver asks for a recovery", "reset the GPU", evidence, where=where)
    if "[Unknown Error]" in card.get("temperature.gpu", ""):
        return Fault("bad", "Sensors do not answer", "reset the GPU or reboot the host", evidence, where=where)
    return None


def unanswered(card: Card) -> Iterator[str]:
    """The families of which nothing could be read. N/A is an answer: the card has no such thing."""
    for family, signs in _FAMILIES.items():
        values = (card.get(sign.field, "[]") for sign in signs)
        if all(value.startswith("[") and value not in ("[N/A]", "[Not Supported]") for value in values):
            yield family
