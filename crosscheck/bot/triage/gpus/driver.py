"""Whether the driver works, sees every card, and has the fabric manager that it needs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from crosscheck.bot.triage.faults import Cause, Fault, Gravity
from crosscheck.bot.triage.gpus.cards import Card
from crosscheck.bot.triage.gpus.xid_events import pci_address
from crosscheck.bot.triage.survey import Survey

_NVIDIA = "0x10de"
_SWITCHES = ("0x1ac2", "0x1af1", "0x22a3")
_DEVICE = re.compile(r"^(\S+) vendor (\S+) model (\S+) class (\S+) driver (\S+)$", re.MULTILINE)
_VERSION = re.compile(r"\b\d{3}\.\d+(?:\.\d+)?\b")
_LOST = re.compile(r"Unable to determine the device handle.*")
_REBOOT = "reboot the host, then contact the vendor"


@dataclass(frozen=True)
class Device:
    address: str
    vendor: str
    model: str
    kind: str
    driver: str


def _devices(seen: Survey) -> list[Device]:
    """Those that are passed through to a virtual machine are not this host's to use."""
    found = (Device(pci_address(address) or address, *rest) for address, *rest in _DEVICE.findall(seen["pci"].text))
    return [device for device in found if device.driver not in ("vfio-pci", "pci-stub")]


def on_the_bus(seen: Survey) -> list[Device]:
    return [device for device in _devices(seen) if device.vendor == _NVIDIA and device.kind.startswith("0x03")]


def has_amd_cards(seen: Survey) -> bool:
    return any(device.driver == "amdgpu" for device in _devices(seen))


def _version(text: str) -> str | None:
    found = _VERSION.search(text)
    return found[0] if found else None


def failure(seen: Survey, *, cards_expected: bool) -> Fault | None:
    """Why nvidia-smi fails, if that is a fault of the host and not a limit on what we may see."""
    smi, stuck = seen["cards"], seen["stuck"]
    if smi.hung or stuck.began:
        action = "the driver is probably stuck, so stop GPU work and plan a reboot"
        return Fault("bad", "nvidia-smi hangs", action, smi.evidence or stuck.evidence, lines=stuck.lines)
    if "Driver/library version mismatch" in smi.text:
        loaded, library = _version(seen["module"].text) or "unknown", _version(smi.text) or "another version"
        what = f"The loaded driver ({loaded}) does not match its libraries ({library})"
        return Fault("bad", what, "reboot the host; a restarted service would find no GPU", smi.evidence, "software")
    if "Failed to initialize NVML: Unknown Error" in smi.text and seen["container"].ok:
        action = "restart the container, and check Docker's cgroup driver"
        return Fault("bad", "This container has lost access to its GPUs", action, smi.evidence, "software")
    # With no card on the bus either, they may all have left it, or the host may never have had one.
    level: Gravity = "bad" if cards_expected else "notable"
    unless = "" if cards_expected else "no card is on the PCI bus either, so if this host should have one, "
    if "couldn't communicate with the NVIDIA driver" in smi.text:
        action = f"{unless}load it, and check that it was built for the running kernel (dkms status)"
        cause: Cause = "software" if cards_expected else "unclear"
        return Fault(level, "The NVIDIA driver is not running", action, smi.evidence, cause)
    if "No devices were found" in smi.text:
        action = f"{unless}read the kernel log's NVRM lines, then reboot the host"
        return Fault(level, "The driver finds no card", action, smi.evidence)
    return None


def missing(seen: Survey, cards: Mapping[str, Card], expected: int | None) -> Iterator[Fault]:
    smi, bus = seen["cards"], on_the_bus(seen)
    lost = {pci_address(line) or "": line for line in _LOST.findall(smi.text)}
    for address, line in lost.items():
        yield Fault("bad", "Contact is lost", _REBOOT, smi.evidence, "hardware", address, lines=(line,))
    # A container sees the whole bus but only its own cards.
    whole_host = not seen["container"].ok
    if cards and whole_host and len(cards) < (len(bus) if expected is None else expected):
        models = {device.model for device in bus if device.address in cards}
        for device in bus:
            if device.address not in {*cards, *lost} and (device.driver == "nvidia" or device.model in models):
                lost[device.address] = ""
                what = "A card is on the PCI bus but missing from nvidia-smi"
                yield Fault("bad", what, _REBOOT, seen["pci"].evidence, "hardware", device.address)
    if expected and (cards or (seen["pci"].ok and not smi.ok)):
        present = len({*cards, *lost}) if cards else len(bus)
        if present < expected:
            what = f"{present} of the {expected} cards in the config {'is' if present == 1 else 'are'} present"
            action = f"{_REBOOT} if it stays so" if whole_host else "check which cards the container was given"
            evidence = (smi if cards else seen["pci"]).evidence
            yield Fault("bad", what, action, evidence, "hardware" if whole_host else "unclear")


def _has_switches(seen: Survey) -> bool:
    return any(device.vendor == _NVIDIA and device.model in _SWITCHES for device in _devices(seen))


def fabric(seen: Survey, cards: Mapping[str, Card]) -> Iterator[Fault]:
    manager = seen["fabric manager"]
    waiting = any(card.get("fabric.state") in ("In Progress", "Not Started") for card in cards.values())
    if not (waiting or _has_switches(seen)):
        return
    stopped = manager.status == 1 and not seen["container"].ok
    own, loaded = _version(seen["fabric manager version"].text), _version(seen["module"].text)
    if own and loaded and own != loaded:
        what = f"The fabric manager ({own}) does not match the driver ({loaded})"
        action = "install the driver's version of it, or it cannot start"
        yield Fault("bad" if stopped or waiting else "notable", what, action, manager.evidence, "software")
    elif stopped:
        action = "start nvidia-fabricmanager, without which CUDA cannot start on NVSwitch hosts"
        yield Fault("bad", "The fabric manager is not running", action, manager.evidence, "software")
    elif waiting:
        action = "read the fabric manager's log; CUDA cannot start until they do"
        yield Fault("bad", "Cards have not joined the NVLink fabric", action, seen["cards"].evidence)


def fabric_unseen(seen: Survey, cards: Mapping[str, Card]) -> bool:
    manager = seen["fabric manager"]
    known = manager.ok or (manager.status == 1 and not seen["container"].ok)
    return _has_switches(seen) and not known and all(card.get("fabric.state") != "Completed" for card in cards.values())
