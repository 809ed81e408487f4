"""The checks that a script makes where it runs. Every key here is a dummy in a temporary folder."""

import os
import subprocess

import pytest

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard import judge
from crosscheck.bot.hosts.guard.script import raise_if_refused, script

BACKUP = ".local/state/crosscheck/kimi/changes/P1/1.before"
LINKS = {
    "link": "keys/server.key",
    "chain": "link",
    "folder": ".aws",
    "backup": BACKUP,
    "null": "/dev/null",
    "zero": "/dev/zero",
    "fine": "plain/notes",
    "linked/notes": "../keys/server.key",
    "broken\nname/odd\n": "../keys/server.key",
}


@pytest.fixture
def read(tmp_path):
    for name in ("keys/server.key", "keys/notes", ".aws/config", "plain/notes", BACKUP):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("open\n" if name.endswith("notes") else "private\n")
    for name, target in LINKS.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe")

    def read(command):
        options = {"cwd": tmp_path, "env": {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}, "timeout": 10}
        done = subprocess.run(["sh", "-c", script(judge(command))], input="", capture_output=True, text=True, **options)
        assert "private" not in done.stdout
        raise_if_refused(done.stdout, done.returncode)
        return done.stdout + done.stderr

    return read


@pytest.mark.parametrize(
    "command",
    [
        *("cat link", "cat chain", "cat ch*", "cat keys/*", "wc < link", "grep -f link fine", "grep . link"),
        *("cat folder/config", "cd folder && cat config", "grep -r . folder/", "cat backup", "cat broken*/*"),
        *("diff -r keys plain", "diff -r linked plain", "git diff keys plain", "cat link 2>/dev/null | wc || true"),
    ],
)
def test_a_secret_is_refused_however_it_is_reached(read, command):
    with pytest.raises(Refused, match="keys, passwords or credentials"):
        read(command)


@pytest.mark.parametrize("command", ["cat pipe", "head -n1 p*", "head -c1 zero", "diff -r broken* plain"])
def test_a_pipe_or_device_is_refused(read, command):
    with pytest.raises(Refused, match="a device, a pipe"):
        read(command)


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("cat fine null plain/*", "open\nopen\n"),
        ("grep -h . keys/*", "open\n"),
        ("grep -rh . .", "open\nopen\n"),
        ("diff -r plain plain && cat missing 2>/dev/null || echo none", "none\n"),
        ("readlink link", "keys/server.key\n"),
    ],
)
def test_the_rest_is_read(read, command, printed):
    assert read(command) == printed


def test_git_is_refused_where_it_would_run_a_filter(read, tmp_path):
    set_up = """git init -q; echo '* filter=x' > .gitattributes; git add .
        git -c user.name=t -c user.email=t@example.invalid commit -qm first
        git config filter.x.clean 'touch ran; cat'; echo shut > notes"""
    subprocess.run(["sh", "-ec", set_up], cwd=tmp_path / "plain", check=True, capture_output=True)

    for command in ["git -C plain status", "cd plain && git diff", "git -C plain blame notes"]:
        with pytest.raises(Refused, match="filter program"):
            read(command)
    assert "first" in read("git -C plain log -p")
    assert not (tmp_path / "plain/ran").exists()
