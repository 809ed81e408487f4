"""Reads that are cut at filters and requests, on the practice host."""

import asyncio
import subprocess
from types import SimpleNamespace

import pytest

from crosscheck.bot import reads
from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.host import Host

SECRET = "sk-dummy0123456789abcdefghij"


@pytest.fixture(autouse=True)
def files(host):
    (host.folder / "sub").mkdir()
    (host.folder / "sub/table").write_text("b 2\na 1\nb 3")
    (host.folder / "settings").write_text(f"API_KEY={SECRET}\n")


@pytest.fixture
async def trips(fleet, monkeypatch):
    """The time limit of each round trip."""
    await fleet.learn_secrets("gpu1")
    limits, read = [], Host.read

    async def counted(self, *arguments, **options):
        limits.append(options["timeout"])
        return await read(self, *arguments, **options)

    monkeypatch.setattr(Host, "read", counted)
    return limits


@pytest.mark.parametrize(
    "command",
    [
        "cut -d ' ' -f1 sub/table | sort | uniq -c | tr -s ' '",
        "cd sub && tr a-z A-Z < table; echo; cut -c1 table",
        "cd sub || echo no; grep -o '[0-9]' table && echo found || echo none",
        "grep -o z sub/table && echo found || echo none",
        "echo a || cd sub && cut -c1 sub/table",
        "cat missing | cut -c1 && echo on",
        "cat missing 2>&1 | cut -c1-3",
        "cut -c1 missing 2>/dev/null || echo failed",
        "grep -oq b sub/table && grep -oc b sub/table",
        "grep -rho '[ab] ' sub",
        "cut -c1 sub/table >/dev/null; grep -o z sub/table",
    ],
)
async def test_a_split_read_means_what_the_shell_would(host, fleet, command):
    plain = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": {"PATH": "/usr/bin:/bin"}, "text": True}
    expected = subprocess.run(["sh", "-c", command], cwd=host.folder, **plain)  # noqa: ASYNC221

    output = await fleet.read("gpu1", command)

    assert (output.text, output.status, output.command) == (expected.stdout, expected.returncode, command)


@pytest.mark.parametrize(
    "command", ["cut -c12-20 settings", "cat settings | tr a-z A-Z", "grep -o 'dummy.....' settings", "grep -ro dummy."]
)
async def test_a_filter_never_sees_a_secret(fleet, command):
    assert "dummy0" not in (await fleet.read("gpu1", command)).text.lower()


async def test_a_read_without_a_filter_is_one_round_trip(fleet, trips):
    output = await fleet.read("gpu1", "cd sub && cat t* | grep a | sed -n 1,1p; grep -rc b .")

    assert (output.text, len(trips)) == ("a 1\n./table:2\n", 1)


async def test_one_time_limit_covers_every_round_trip(fleet, trips, monkeypatch):
    monkeypatch.setattr(reads, "time", SimpleNamespace(monotonic=lambda: 4 * len(trips)))

    output = await fleet.read("gpu1", "echo a | cut -c1; echo b | cut -c1", timeout=10)

    assert (output.text, output.status, output.ending) == ("a\n", None, "stopped after 10 s")
    assert trips == [10, 6, 2]


async def test_curl_is_a_request_through_ssh(host, fleet):
    url = host.config.services["kimi"].url.replace("127.0.0.1", "localhost")

    async def read(command):
        return (await fleet.read("gpu1", command.replace("URL", url))).text

    assert await read("curl -so /dev/null -w '%{http_code}\\n' URL/health && echo up") == "200\nup\n"
    assert await read("curl -si URL/v1/models | head -n 1") == "HTTP/1.1 200\n"
    assert await read("curl -s URL/v1/models | grep -o '\"data\"'") == '"data"\n'
    assert await read("curl -fsS URL/api/tags >/dev/null || echo no") == "curl: (22) HTTP 404\nno\n"


async def test_a_refusal_on_the_host_is_a_refusal(host, fleet):
    (host.folder / "sub/id_rsa").write_text("dummy")
    (host.folder / "notes").symlink_to("sub/id_rsa")

    for command in ["cat notes", "echo a; cut -c1 sub/* 2>/dev/null || echo b"]:
        with pytest.raises(Refused, match="leads to keys"):
            await fleet.read("gpu1", command)


@pytest.mark.parametrize(
    ("command", "complains"),
    [
        ("grep OOM missing | tail -5", True),
        ("cat sub/table missing sub/table gone; echo after", True),
        ("grep OOM missing | cut -c1 | tail -5", True),
        ("echo a | cut -c1 | grep a - missing", True),
        ("grep OOM missing 2>/dev/null | tail -5", False),
        ("grep OOM missing 2>&1 | tail -5", False),
        ("grep OOM missing 2>&1", False),
        ("echo grep: missing: No such file or directory", False),
    ],
)
async def test_the_complaint_is_the_first_line_of_standard_error(host, fleet, command, complains):
    how = {"capture_output": True, "env": {"PATH": "/usr/bin:/bin"}, "text": True}
    plain = await asyncio.to_thread(subprocess.run, ["sh", "-c", command], cwd=host.folder, **how)

    output = await fleet.read("gpu1", command)

    assert output.complaint == plain.stderr.partition("\n")[0]
    assert bool(output.complaint) == complains
    rest = output.text
    for error in plain.stderr.splitlines(keepends=True):
        assert error in rest
        rest = rest.replace(error, "", 1)
    assert rest == plain.stdout


async def test_a_complaint_is_masked(fleet):
    assert (await fleet.read("gpu1", f"cat {SECRET}")).complaint == "cat: [masked]: No such file or directory"
