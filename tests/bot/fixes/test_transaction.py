"""Approved plans on the practice host, with every outcome."""

import asyncio
import os
import signal
import socket
from contextlib import ExitStack, aclosing

import pytest

from crosscheck.bot.fixes.transaction import apply
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.plans import Plan, propose
from crosscheck.bot.sessions import events as ev
from crosscheck.bot.sessions.directory import Sessions
from crosscheck.bot.tasks import running
from crosscheck.lab.faults.missing_parser.script import CHECK

CURE = {"tool-call-parser": "kimi_k2", "reasoning-parser": "kimi_k2"}
FATAL = {"mem-fraction-static": "0.99"}
MODEL_NAME = {"request": {"path": "/v1/models"}, "expect": [{"test": "contains", "value": "moonshotai"}]}


async def approved(session, fleet, flags, check=CHECK, **more):
    changes = [{"action": "set", "flag": flag, "value": value} for flag, value in flags.items()]
    proposal = await propose(Plan(service="kimi", changes=changes, check=check, **more), fleet)
    for event in (
        ev.Heard(message="1", author="U1", text="broken", mention=True),
        ev.Sorted(message="1", intent="report", services=["kimi"]),
        ev.Concluded(offers=[ev.Offer(plan="P1", proposal=proposal, arms=["solo"])]),
        ev.Decided(card="P1", by="U1", approve=True),
    ):
        await session.append(event)
    return session.state.cards["P1"]


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


def starts(host):
    return host.log.read_text().count("This engine is simulated")


@pytest.mark.parametrize(
    ("flags", "more", "outcome"),
    [
        (CURE, {}, "fixed"),
        (CURE, {"any_restart_would_pass": True}, "recovered"),
        (CURE, {"check": MODEL_NAME}, "unproven"),
        ({"tool-call-parser": "hermes"}, {}, "still_failing"),
    ],
)
async def test_a_service_that_comes_back_keeps_the_change(host, fleet, session, flags, more, outcome):
    host.launch_script.chmod(0o750)
    card = await approved(session, fleet, flags, **more)

    await apply(session, card, fleet)

    assert card.run("gpu1").settled.outcome == outcome
    assert "--tool-call-parser" in (await fleet.instances("kimi")[0].status()).command
    assert host.launch_script.stat().st_mode & 0o777 == 0o750
    assert starts(host) == 2


async def test_restarting_a_dead_service_is_a_recovery_and_not_a_fix(host, fleet, session):
    card = await approved(session, fleet, {}, MODEL_NAME)
    os.kill(int((host.folder / "server.pid").read_text()), signal.SIGKILL)

    await apply(session, card, fleet)

    assert card.run("gpu1").settled.outcome == "recovered"


@pytest.mark.parametrize(
    ("flags", "check", "reason", "logged"),
    [
        (FATAL, CHECK, "exited while starting", "CUDA out of memory"),
        ({"no-such-flag": "1"}, CHECK, "exited while starting", "unrecognized arguments"),
        ({"served-model-name": "other"}, MODEL_NAME, "passed before the change and fails after", "/v1/models"),
    ],
)
async def test_a_service_that_gets_worse_is_undone_byte_for_byte(host, fleet, session, flags, check, reason, logged):
    original = b"# caf\xe9 'quoted'\r\n\n" + host.launch_script.read_bytes().rstrip()
    host.launch_script.write_bytes(original)
    card = await approved(session, fleet, flags, check)

    await apply(session, card, fleet)

    run = card.run("gpu1")
    assert run.settled.outcome == "undone"
    assert reason in run.stages["undoing"].reason
    assert logged in "\n".join(run.stages["undoing"].last_logs)
    assert host.launch_script.read_bytes() == original
    assert (await fleet.instances("kimi")[0].health()).status == 200


async def test_an_approval_does_not_cover_a_file_that_has_changed(host, fleet, session):
    card = await approved(session, fleet, CURE)
    edited = b"# edited by hand\n" + host.launch_script.read_bytes()
    host.launch_script.write_bytes(edited)

    await apply(session, card, fleet)

    assert card.run("gpu1").settled.outcome == "not_applied"
    assert (host.launch_script.read_bytes(), starts(host)) == (edited, 1)


async def test_an_undo_never_overwrites_a_later_edit(host, fleet, session):
    card = await approved(session, fleet, FATAL)
    async with running([apply(session, card, fleet)]) as (applying,):
        await until(lambda: starts(host) == 2)
        host.launch_script.write_text("# rewritten by hand\n")
        await applying

    settled = card.run("gpu1").settled
    assert settled.outcome == "undo_failed"
    assert host.launch_script.read_text() == "# rewritten by hand\n"
    assert str(host.folder / ".local/state/crosscheck/kimi/changes/s1-P1") in settled.detail


async def test_two_workers_with_the_same_plan_make_one_restart(host, fleet, session, storage):
    card = await approved(session, fleet, CURE)
    twin = await Sessions(storage.redis).get(session.id)

    async with aclosing(Fleet(host.config)) as other:
        await asyncio.gather(apply(session, card, fleet), apply(twin, twin.state.cards["P1"], other))

    assert (card.run("gpu1").settled.outcome, starts(host)) == ("fixed", 2)


async def test_a_second_plan_for_the_service_is_refused_while_one_runs(host, fleet, session, storage):
    other = await Sessions(storage.redis).get("s2")
    card, restart = await approved(session, fleet, CURE), await approved(other, fleet, {})

    async with running([apply(session, card, fleet)]) as (applying,):
        await until(lambda: starts(host) == 2)
        await apply(other, restart, fleet)
        await applying

    assert restart.run("gpu1").settled.detail == "Another change to this service is under way."
    assert (card.run("gpu1").settled.outcome, starts(host)) == ("fixed", 2)


async def test_a_dropped_connection_does_not_disturb_a_fix(host, fleet, session):
    card = await approved(session, fleet, CURE)
    async with running([apply(session, card, fleet)]) as (applying,):
        await until(lambda: starts(host) == 2)
        await fleet.hosts["gpu1"].connection.close()
        await applying

    assert (card.run("gpu1").settled.outcome, starts(host)) == ("fixed", 2)


async def test_a_change_whose_runner_was_killed_is_undone(host, fleet, session):
    original = host.launch_script.read_bytes()
    card = await approved(session, fleet, FATAL)
    async with running([apply(session, card, fleet)]) as (applying,):
        await until(lambda: starts(host) == 2)
        (runner,) = host.folder.glob(".local/state/crosscheck/kimi/changes/*/runner")
        os.kill(int(runner.read_text()), signal.SIGKILL)
        await applying

    assert (card.run("gpu1").settled.outcome, host.launch_script.read_bytes()) == ("undone", original)


def alter_engine(host, old, new):
    source = host.folder / "site-packages/sglang/launch_server.py"
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))


@pytest.mark.parametrize("when", ["    def do_POST(self) -> None:\n", "        self.wfile.write(body)\n"])
async def test_a_service_that_dies_on_its_first_real_request_is_undone(host, fleet, session, when):
    alter_engine(host, when, f"{when}        if FLAGS.tool_call_parser and self.command == 'POST': os._exit(1)\n")
    card = await approved(session, fleet, CURE)

    await apply(session, card, fleet)

    assert card.run("gpu1").settled.outcome == "undone"


async def test_with_no_url_a_process_has_to_outlive_its_load(host, session):
    alter_engine(host, "LOAD_SECONDS = 1", "LOAD_SECONDS = 4")
    service = host.config.services["kimi"].model_copy(update={"url": None, "ready_timeout": 7})
    async with aclosing(Fleet(host.config.model_copy(update={"services": {"kimi": service}}))) as fleet:
        check = {"read": "cat launch.sh", "expect": [{"test": "contains", "value": "0.99"}]}
        card = await approved(session, fleet, FATAL, check)

        await apply(session, card, fleet)

    assert card.run("gpu1").settled.outcome == "undone"


async def test_a_host_that_cannot_store_the_backup_changes_nothing(host, fleet, session):
    (host.folder / ".local").write_text("")
    card = await approved(session, fleet, CURE)

    await apply(session, card, fleet)

    settled = card.run("gpu1").settled
    assert (settled.outcome, starts(host)) == ("not_applied", 1)
    assert "cannot store the backup" in settled.detail


async def test_a_server_too_hung_to_accept_a_connection_is_not_a_lost_host(host, fleet):
    instance = await fleet.instance("kimi")
    os.kill(int((host.folder / "server.pid").read_text()), signal.SIGSTOP)
    with ExitStack() as stack:
        for _ in range(140):
            waiting = stack.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(("127.0.0.1", int(instance.service.url.rpartition(":")[2])))

        output = await instance.request("/health", timeout=1)

    assert output.ending.startswith("no answer")
