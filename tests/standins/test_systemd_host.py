import aiohttp
import asyncssh

from tests.standins.systemd_host import LOGIN_NOISE, allow_build_time
from tests.standins.systemd_host import systemd_host as systemd_host

pytestmark = allow_build_time


async def test_root_logs_in_to_zsh_and_finds_a_unit_in_the_journal(systemd_host):
    systemd_host.write("/etc/systemd/system/greeter.service", "[Service]\nType=oneshot\nExecStart=echo model loaded\n")

    async with asyncssh.connect("gpu1", config=[systemd_host.ssh_config]) as ssh:
        shell = await ssh.run("echo $ZSH_NAME", check=True)
        await ssh.run("systemctl start greeter && journalctl --sync", check=True)
        journal = await ssh.run("journalctl -u greeter", check=True)

    assert shell.stdout.splitlines() == [LOGIN_NOISE, "zsh"]
    assert "Finished greeter.service" in journal.stdout


async def test_a_loopback_service_answers_through_a_forward(systemd_host, tmp_path):
    (tmp_path / "health").write_text("ok")
    systemd_host.put(tmp_path, "/srv/site")
    systemd_host.run("""
        systemd-run python3 -m http.server --bind 127.0.0.1 --directory /srv/site 8000
        curl --silent --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/health
    """)

    async with (
        asyncssh.connect("gpu1", config=[systemd_host.ssh_config]) as ssh,
        ssh.forward_local_port("127.0.0.1", 0, "127.0.0.1", 8000) as forward,
        aiohttp.request("GET", f"http://127.0.0.1:{forward.get_port()}/health") as response,
    ):
        assert await response.text() == "ok"
