import asyncio
import gc
import re
import socket
from contextlib import aclosing
from dataclasses import replace

import asyncssh
import pytest

from crosscheck.bot import config
from crosscheck.bot.fleet import Fleet
from crosscheck.bot.hosts.routines import READ_LIMIT
from crosscheck.bot.hosts.ssh import Unreachable


def forget_the_host(ssh):
    (ssh / "known_hosts").write_text("")


def change_its_key(ssh):
    name = (ssh / "known_hosts").read_text().split()[0]
    other = asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()
    (ssh / "known_hosts").write_text(f"{name} {other}")


def switch_off_checking(ssh):
    (ssh / "config").write_text(
        re.sub("UserKnownHostsFile .*", "UserKnownHostsFile none", (ssh / "config").read_text())
    )


def use_another_key(ssh):
    asyncssh.generate_private_key("ssh-ed25519").write_private_key(ssh / "id")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (forget_the_host, "host key is unknown or has changed.*known_hosts"),
        (change_its_key, "host key is unknown or has changed"),
        (switch_off_checking, "turns off host key checks"),
        (use_another_key, "accepted none of our keys"),
    ],
)
async def test_a_failed_login_names_the_cause_and_the_remedy(host, fleet, spoil, said):
    spoil(host.config.ssh_config.parent)

    with pytest.raises(Unreachable, match=said):
        await fleet.read("gpu1", "pwd")


async def test_a_host_that_is_down(host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hosts = {"gpu1": config.Host(ssh=f"gpu1:{closed.getsockname()[1]}")}
        async with aclosing(Fleet(host.config.model_copy(update={"hosts": hosts}))) as fleet:
            with pytest.raises(Unreachable, match=r"refused the connection\. Check that sshd runs"):
                await fleet.read("gpu1", "pwd")


async def test_one_connection_serves_many_reads_and_is_made_again_when_it_drops(host, fleet):
    await fleet.read("gpu1", "pwd")
    known_hosts = host.config.ssh_config.with_name("known_hosts")
    trusted = known_hosts.read_text()
    known_hosts.write_text("")  # No new connection could be made now.

    outputs = await asyncio.gather(*(fleet.read("gpu1", f"echo {number}") for number in range(20)))
    assert [output.text for output in outputs] == [f"{number}\n" for number in range(20)]

    known_hosts.write_text(trusted)
    await fleet.hosts["gpu1"].connection.close()
    assert (await fleet.read("gpu1", "echo back")).text == "back\n"


async def test_large_output_is_cut_at_a_whole_line(host, fleet):
    (host.folder / "big.log").write_text("a line of the log\n" * 4_000_000)

    output = await fleet.read("gpu1", "cat big.log")

    assert (output.status, output.ending) == (None, "cut off at 64 MiB")
    assert output.text.count("a line of the log\n") == len(output.text) / 18 == READ_LIMIT // 18


async def test_a_secret_from_the_launch_settings_is_masked_where_it_stands_alone(host, fleet):
    (host.folder / "notes").write_text("client sent practice-key-not-real\n")

    assert (await fleet.read("gpu1", "cat notes")).text == "client sent [masked]\n"


@pytest.mark.parametrize("feed", ["", "exit\n}\n", "a line\n" * 500_000], ids=len)
async def test_a_feed_is_the_standard_input(fleet, feed):
    output = await fleet.hosts["gpu1"].read("wc -c", feed=feed)

    assert (output.text.strip(), output.status) == (str(len(feed)), 0)


@pytest.mark.parametrize(("show_prompts", "prompt"), [(False, "[masked]"), (True, "my key is [masked]")])
async def test_a_host_that_shows_prompts_still_hides_secrets(host, fleet, show_prompts, prompt):
    (host.folder / "requests").write_text("Receive: obj=GenerateReqInput(text='my key is practice-key-not-real')\n")
    await fleet.learn_secrets("gpu1")

    output = await replace(fleet.hosts["gpu1"], show_prompts=show_prompts).read("cat requests")

    assert output.text == f"Receive: obj=GenerateReqInput(text='{prompt}')\n"


async def test_a_request_that_times_out_leaves_no_socket_open(host, fleet, monkeypatch):
    def sockets():
        return {each for each in gc.get_objects() if type(each) is socket.socket and each.fileno() >= 0}

    monkeypatch.setattr(asyncssh.SSHForwarder, "write", lambda *_: None)  # The service hears nothing,
    monkeypatch.setattr(asyncssh.SSHForwarder, "write_eof", lambda *_: None)  # and so never hangs up.
    gpu1, url = fleet.hosts["gpu1"], f"{host.config.services['kimi'].url}/health"
    await gpu1.read("pwd")
    before = sockets()

    outputs = await asyncio.gather(*(gpu1.request(url, None, timeout=0.005 * step) for step in range(1, 65)))

    assert {output.status for output in outputs} == {None}
    assert not [each for each in sockets() - before if each.family == socket.AF_UNIX]
