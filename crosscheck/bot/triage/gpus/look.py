"""Surveys the cards, and judges what all the checks find."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from crosscheck.bot.hosts.host import Host
from crosscheck.bot.tasks import together
from crosscheck.bot.triage import kernel_log
from crosscheck.bot.triage.faults import Fault, Gap, findings, listed, unchecked
from crosscheck.bot.triage.findings import Finding, Keep
from crosscheck.bot.triage.gpus import cards, driver, orphans, xid_events, xids
from crosscheck.bot.triage.gpus.cards import Card
from crosscheck.bot.triage.ownership import Owner
from crosscheck.bot.triage.survey import NOT_FOUND, Survey, survey

SMI_SECONDS = 10  # Without persistence mode, eight healthy cards take several seconds to wake.
_AMD = Gap("AMD cards", "only NVIDIA's are checked")
_VERDICTS = {
    "hardware": "This points to hardware, not to the service's flags or code.",
    "software": "This points to software, not to a faulty card.",
    "unclear": "This could be hardware or software: if it returns after a reset or reboot, suspect the card.",
}


async def look(host: Host, owners: Sequence[Owner], keep: Keep) -> list[Finding]:
    fields, days = ",".join(cards.FIELDS), str(xids.DAYS)
    surveys = (
        survey(host, keep, "cards", fields, shown_as="nvidia-smi --query-gpu", timeout=SMI_SECONDS),
        survey(host, keep, "holders", shown_as="nvidia-smi --query-compute-apps, with parents", timeout=SMI_SECONDS),
        survey(host, keep, "driver", xid_events.WANTED, days, shown_as="PCI devices, driver and Xids", timeout=5),
    )
    state, holders, rest = await together(surveys)
    return judge(state | holders | rest, owners, host.settings.gpus)


def judge(seen: Survey, owners: Sequence[Owner], expected: int | None) -> list[Finding]:
    if seen.refused:
        return unchecked("GPUs", [Gap("the GPUs", "this host does not show its devices")])
    present = cards.cards(seen)
    faults = [replace(fault, where=_label(fault.where, present)) for fault in _faults(seen, present, owners, expected)]
    if seen["cards"].status == NOT_FOUND and seen["pci"].ok and not (faults or expected or driver.on_the_bus(seen)):
        none = Finding(topic="GPUs", level="fine", text="no NVIDIA card", evidence=seen["pci"].evidence)
        return unchecked("GPUs", [_AMD]) if driver.has_amd_cards(seen) else [none]
    troubles = [*findings("GPUs", faults), _verdict(faults)] if faults else []
    calm = [_calm(seen, present, owners)] if present and all(fault.service for fault in faults) else []
    return [*troubles, *calm, *unchecked("GPUs", _gaps(seen, present))]


def _faults(seen: Survey, present: Mapping[str, Card], owners: Sequence[Owner], expected: int | None) -> list[Fault]:
    evidence = seen["cards"].evidence
    recovered = [address for address, card in present.items() if card.get("gpu_recovery_action") == "None"]
    logged = list(xids.faults(list(xid_events.events(kernel_log.entries(seen))), recovered))
    explained = {fault.where for fault in logged if fault.level == "bad"}
    symptoms = [*driver.missing(seen, present, expected), *(cards.recovery(c, evidence) for c in present.values())]
    faults = [
        *logged,
        driver.failure(seen, cards_expected=bool(expected or driver.on_the_bus(seen))),
        *(fault for fault in symptoms if fault and fault.where not in explained),
        *(fault for card in present.values() for fault in cards.faults(card, evidence)),
        *driver.fabric(seen, present),
        *orphans.faults(seen["holders"], owners),
    ]
    return [fault for fault in faults if fault]


def _label(address: str, present: Mapping[str, Card]) -> str:
    index = present.get(address, {}).get("index", "")
    return f"GPU {index} ({address})" if index.isdecimal() else address


def _gaps(seen: Survey, present: Mapping[str, Card]) -> Iterator[Gap]:
    smi = seen["cards"]
    if not present:
        said = "is not installed" if smi.status == NOT_FOUND else f"says {smi.lines[0][:80]!r}" if smi.lines else ""
        yield Gap("GPU ECC, throttling and orphans", f"nvidia-smi {said or 'did not answer'}")
    elif not seen["holders"].ok:
        yield Gap("GPU orphans", "nvidia-smi did not list processes")
    elif not all(holder.lineage for holder in orphans.holders(seen["holders"])):
        yield Gap("GPU orphans", "some processes on the GPUs cannot be seen from this login")
    if families := [family for card in present.values() for family in cards.unanswered(card)]:
        yield Gap(f"GPU {listed(families)}", "not reported by every card")
    if driver.fabric_unseen(seen, present):
        yield Gap("the fabric manager", "it cannot be seen from this login")
    if why := kernel_log.why_unread(seen):
        yield Gap("Xids", why)


def _verdict(faults: Sequence[Fault]) -> Finding:
    faults = [fault for fault in faults if not fault.service] or faults
    gravest = [fault for fault in faults if fault.level == "bad"] or faults
    decisive = min(gravest, key=lambda fault: ("hardware", "unclear", "software").index(fault.cause))
    return Finding(
        topic="GPUs",
        level=decisive.level,
        text=_VERDICTS[decisive.cause],
        evidence=decisive.evidence,
        service=decisive.service,
    )


def _calm(seen: Survey, present: Mapping[str, Card], owners: Sequence[Owner]) -> Finding:
    models = Counter(card.get("name", "card") for card in present.values())
    words = [listed(f"{count} x {model}" for model, count in models.items())]
    words.append(f"driver {next(iter(present.values())).get('driver_version', 'unknown')}")
    if seen["this boot"].ok:
        words.append(f"no Xid to act on in this boot{' or the last' if seen['previous boot'].ok else ''}")
    if others := len(orphans.strangers(seen["holders"], owners)):
        words.append(f"shared with {others} other process{'es' if others > 1 else ''}")
    return Finding(topic="GPUs", level="fine", text=", ".join(words), evidence=seen["cards"].evidence)
