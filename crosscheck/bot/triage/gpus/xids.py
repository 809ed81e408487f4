"""What to do about Xids: NVIDIA's first action, unless the driver names one or the error keeps recurring."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from crosscheck.bot.triage.ages import DAY
from crosscheck.bot.triage.faults import Fault, listed
from crosscheck.bot.triage.gpus.xid_events import XIDS, Event

DAYS = 7
"""How far back in this boot an error that needs a reset is still mentioned."""
_OFTEN = 5
_ORDER = list(XIDS.actions)
_RECOVERY = re.compile(r"recovery action changed from .* to 0x([0-9a-fA-F]+) \(([\w -]{1,40})\)")
_UNIT = re.compile(r"GPC \d+, TPC \d+")
_REPEAT_CAUSES = ("diagnose", "vendor")


def faults(events: Sequence[Event], recovered: Collection[str] = ()) -> Iterator[Fault]:
    """At most one for each device and boot. `recovered` are the cards for which the driver now asks nothing."""
    day = [event for event in events if event.entry.age <= DAY]
    groups: dict[tuple[str, bool], list[Event]] = {}
    for event in events:
        if _still_matters(event):
            groups.setdefault((event.address, event.entry.this_boot), []).append(event)
    for (address, _), group in sorted(groups.items(), key=lambda item: (not item[0][1], item[0][0])):
        if fault := _judge(group, day, recovered=address in recovered):
            yield fault


def _still_matters(event: Event) -> bool:
    lasting = XIDS.actions[event.action].level == "bad" or bool(_RECOVERY.search(event.entry.text))
    return event.entry.age <= (DAYS * DAY if lasting and event.entry.this_boot else DAY)


def _judge(group: Sequence[Event], day: Sequence[Event], *, recovered: bool) -> Fault | None:
    lead, action = _gravest(group, day)
    requests = [(event, asked) for event in group if (asked := _RECOVERY.search(event.entry.text))]
    request, asked = requests[-1] if requests else (None, None)
    if request and asked and (value := int(asked[1], 16)) and not recovered:
        fault = _fault(request if action == "ignore" else lead, action, group)
        words = f"{XIDS.recoveries.get(value, f'carry out {asked[2]!r}')}, as the driver asks"
        if "vendor" in fault.action:
            words += ", then contact the vendor"
        fault = replace(fault, level="bad", action=words, lines=(*fault.lines, request.entry.text))
        return fault if lead.entry.this_boot else _past(fault, "the host has rebooted since")
    if action == "ignore":
        return None
    fault = _fault(lead, action, group)
    if action in _REPEAT_CAUSES:
        return fault
    if not lead.entry.this_boot:
        return _past(fault, "the host has rebooted since")
    if request and group.index(request) > group.index(lead):
        return _past(fault, "the driver no longer asks for a recovery")
    if lead.entry.age > DAY:
        return replace(fault, level="notable", action=f"unless it was done then, {fault.action}")
    return fault


def _gravest(group: Sequence[Event], day: Sequence[Event]) -> tuple[Event, str]:
    """The event to act on, and the action. Xids that only accompany another are not judged beside it."""
    candidates = [event for event in group if event.action != "ignore"] or group
    # A card that leaves the bus says so both with an Xid and without.
    candidates = sorted(candidates, key=lambda event: "Xid" in event.name)
    latest = {(event.name, event.action): event for event in candidates}
    judged = [(event, max(event.action, _by_repeats(event, day), key=_ORDER.index)) for event in latest.values()]
    return max(reversed(judged), key=lambda pair: _ORDER.index(pair[1]))


def _by_repeats(event: Event, day: Sequence[Event]) -> str:
    same = [other for other in day if other.name == event.name]
    here = [other for other in same if other.address == event.address]
    units = {_unit(other) for other in same} - {None}
    match event.code.repeats:
        case "card" if len(here) < len(same):
            return "application"
        case "card" if _bursts(here) > 1:
            return "diagnose"
        case "unit" if len(units) > 1:
            return "application"
        case "unit" if units and _bursts([other for other in here if _unit(other)]) > 1:
            return "diagnose"
        case "often" | "unit" if _bursts(here) >= _OFTEN:
            return "vendor"
    return "ignore"


def _unit(event: Event) -> tuple[str, str] | None:
    unit = _UNIT.search(event.entry.text)
    return (event.address, unit[0]) if unit else None


def _bursts(events: Sequence[Event]) -> int:
    gaps = sum(earlier.entry.age - later.entry.age > later.code.burst for earlier, later in pairwise(events))
    return gaps + bool(events)


def _fault(lead: Event, action: str, group: Sequence[Event]) -> Fault:
    others = [e.name for e in group if e.action != "ignore" and e.name != lead.name and "Xid" in e.name]
    what = f"{lead.name} ({lead.code.meaning})"
    if others:
        what += f" with {listed(others)}"
    return Fault(
        XIDS.actions[action].level or "notable",
        what,
        XIDS.actions[action].words,
        lead.entry.evidence,
        cause="hardware" if action in _REPEAT_CAUSES else lead.code.cause,
        where=lead.address,
        age=lead.entry.age,
        lines=(lead.entry.text,),
    )


def _past(fault: Fault, why: str) -> Fault:
    advice = "contact the vendor" if "vendor" in fault.action else "watch for a repeat"
    return replace(fault, level="notable", action=f"{why}, so {advice}")
