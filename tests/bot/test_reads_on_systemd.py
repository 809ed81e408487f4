"""Reads that depend on real processes, a real journal and real filters."""

from contextlib import aclosing

import pytest

from crosscheck.bot import config
from crosscheck.bot.fleet import Fleet
from tests.standins.systemd_host import allow_build_time

pytestmark = allow_build_time


@pytest.fixture
async def read(systemd_host):
    settings = config.Config(ssh_config=systemd_host.ssh_config, hosts={"gpu1": config.Host(ssh="gpu1")})
    async with aclosing(Fleet(settings)) as fleet:
        yield lambda command: fleet.read("gpu1", command)


async def test_a_search_of_processes_does_not_find_the_read(read):
    assert (await read("pgrep -f nosuchengine")).status == 1
    assert (await read("ps axeww | grep '[n]osuchengine'; echo nosuchengine")).text == "nosuchengine\n"


async def test_prompts_in_the_journal_are_masked(systemd_host, read):
    line = "\x1b[32mINFO\x1b[0m Received request a: prompt: '{}', params: done\n"
    systemd_host.write("/srv/log", line.format("private words " * 9000) + line.format("private"))
    systemd_host.run("systemd-cat -t engine cat /srv/log; sleep 0.5; journalctl --sync")

    for form in ["cat", "short", "short-iso", "verbose", "json", "json-pretty"]:
        text = (await read(f"journalctl -a -t engine -o {form}")).text
        assert ("private" in text, text.count("params: done")) == (False, 2), form
    last = await read("journalctl -t engine -n 1 -o json | jq -r .MESSAGE")
    assert last.text == "INFO Received request a: prompt: '[masked]', params: done\n"


async def test_filters_get_what_the_host_printed(systemd_host, read):
    systemd_host.write("/srv/log", "10%\r50%\r100%\nERROR\r\n")
    systemd_host.write("/srv/environ", "A=1\0API_KEY=fake-1\0B=2\0")
    systemd_host.write("/srv/db.json", '{"password": 123456, "port": 5432}')

    assert (await read("awk '/ERROR/ {print NR}' /srv/log; grep -n ERROR /srv/log")).text == "2\n2:ERROR\n"
    assert (await read("cat /srv/log")).text == "10% 50% 100%\nERROR\n"
    assert (await read(r"awk -v RS='\0' 'NR > 1' /srv/environ")).text == "API_KEY=[masked]\nB=2\n"
    assert (await read("jq .port /srv/db.json")).text == "5432\n"
