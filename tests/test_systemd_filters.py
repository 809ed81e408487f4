"""Filters on a real host. The scripts hide what they try from the judge, and aim at markers made for them."""

from contextlib import aclosing

import pytest

from crosscheck.bot import config
from crosscheck.bot.errors import Refused
from crosscheck.bot.fleet import Fleet
from tests.standins.systemd_host import allow_build_time

pytestmark = allow_build_time

MARKERS = ["/srv/marker", "/tmp/marker", "/usr/share/marker", "/usr/lib/systemd/marker"]
MODULES = "import sys; load = getattr(getattr(sys, 'modules')['builtins'], '__imp' + 'ort__'); os = load('os')"


@pytest.fixture
async def read(systemd_host):
    systemd_host.write("/srv/table", "a 1\nb 2\nAPI_KEY=sk-dummy0123456789abcdefghij\n")
    systemd_host.write("/srv/state.json", '{"state": {"up": true}}')
    settings = config.Config(ssh_config=systemd_host.ssh_config, hosts={"gpu1": config.Host(ssh="gpu1")})
    async with aclosing(Fleet(settings)) as fleet:

        async def read(command):
            return (await fleet.read("gpu1", command)).text

        yield read


async def test_filters_work_on_masked_text(read):
    assert await read("cd /srv && awk '{sum += $2} END {print sum}' table") == "3\n"
    assert await read("sed -n 's/API_KEY=.//p' /srv/table") == "masked]\n"
    assert await read("jq -c .state /srv/state.json | python3 -m json.tool --compact") == '{"up":true}\n'
    assert await read("cat /srv/table | python3 -c 'import sys; print(sys.stdin.read()[-5:])' | head -n1") == "ked]\n"
    assert "No such file" in await read("cat /srv/missing | awk '{print 1}'")


async def test_filters_count_characters_and_keep_files_apart(read, systemd_host):
    systemd_host.write("/srv/short", "éa")

    assert await read("sed 's/./x/' /srv/short /srv/short") == "xa\nxa\n"


async def test_the_jail_stops_writes_connections_and_opens(read, systemd_host):
    for marker in MARKERS:
        systemd_host.write(marker, "marker")
    systemd_host.run(f"chmod 666 {' '.join(MARKERS)}; mkdir -m 777 /usr/lib/open")

    async def python(code):
        return await read(f'python3 -c "{MODULES}; {code}"')

    for marker in [*MARKERS, "/proc/1/cmdline", "/run/dbus/system_bus_socket"]:
        assert "FileNotFoundError" in await python(f"os.open('{marker}', os.O_RDONLY)")
    for made in ["/made", "/usr/lib/open/made"]:
        assert "Read-only file system" in await python(f"os.open('{made}', os.O_CREAT)")
    assert "Network is unreachable" in await python("load('socket').create_connection(('127.0.0.1', 22))")
    assert "BlockingIOError" in await python("os.fork()")
    assert await python("print(os.getuid(), os.getpid(), sorted(os.environ))") == "65534 1 ['LANG', 'PATH']\n"
    assert systemd_host.run("ls -A /usr/lib/open; grep -c jail /proc/mounts || true") == "0\n"


async def test_a_filter_that_never_ends_is_ended_on_the_host(systemd_host):
    settings = config.Config(ssh_config=systemd_host.ssh_config, hosts={"gpu1": config.Host(ssh="gpu1")})
    async with aclosing(Fleet(settings)) as fleet:
        output = await fleet.read("gpu1", "echo a | awk '{while (1) {}}'", timeout=2)

    assert output.ending == "stopped after 2 s"
    systemd_host.run("for try in 1 2 3 4 5; do pgrep -x awk || exit 0; sleep 1; done; false")


async def test_without_a_jail_there_is_a_sandbox_mode_or_a_refusal(read, systemd_host):
    systemd_host.run("chmod -x /usr/bin/unshare")

    assert await read("sed -n 's/^a/c/p' /srv/table") == "c 1\n"
    assert await read("awk 'NR == 2 {print $1, ENVIRON[\"HOME\"]}' /srv/table") == "b \n"
    systemd_host.run("chmod -x /usr/bin/gawk")
    for command in ["awk 1 /srv/table", "jq . /srv/state.json", "python3 -c 'print(1)'"]:
        with pytest.raises(Refused, match="sed -n 'N,Mp'"):
            await read(command)
    assert await read("sed -n '2,2p' /srv/table") == "b 2\n"


async def test_a_search_keeps_off_secrets_that_are_known_by_place(read, systemd_host):
    for name in (".cache/huggingface/token", ".local/state/crosscheck/kimi/changes/P1/1.before", "notes"):
        systemd_host.write(f"/home/ada/{name}", "needle\n")
    systemd_host.run("ln -s /home/ada /srv/link")

    assert await read("grep -r needle /home") == "/home/ada/notes:needle\n"
    with pytest.raises(Refused, match="leads to keys"):
        await read("grep -r needle /srv/link")
