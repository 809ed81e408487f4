"""The checks that a script makes where it runs. Every key here is a dummy in a temporary folder."""

import os
import subprocess
import tempfile
from pathlib import Path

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
        *("cat ~/link", "cat /proc/self/cwd/chain", "cd /proc/self/cwd/folder && cat config"),
        *("diff -r keys plain", "diff -r linked plain", "git diff keys plain", "cat link 2>/dev/null | wc || true"),
    ],
)
def test_a_secret_is_refused_however_it_is_reached(read, command):
    with pytest.raises(Refused, match="keys, passwords or credentials"):
        read(command)


def test_a_search_through_a_link_is_refused_above_special_files(read, tmp_path):
    (tmp_path / "devices").symlink_to("/proc")
    with pytest.raises(Refused, match="special file"):
        read("cd devices && grep -r a .")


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
        ("cat ~/{fine,null} /proc/self/cwd/fine", "open\nopen\n"),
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


COMMIT = "git init -q; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def test_git_passes_over_secrets_and_touched_files(read, tmp_path):
    subprocess.run(["sh", "-ec", f"{COMMIT}; touch -t 200001010000 notes"], cwd=tmp_path / "keys", check=True)

    assert read("git -C ~/keys grep . && cd keys && git grep -h . HEAD") == "notes:open\nopen\n"
    assert read("cd keys && git status -s && git diff --stat && git diff") == ""


@as_root
@pytest.mark.parametrize("mode", [0o755, 0o700], ids=["open to its owner", "behind a folder of root's"])
def test_git_reads_another_users_repository_and_runs_nothing_from_it(read, mode):
    def in_repository(commands):
        subprocess.run(["sh", "-ec", f"{commands}; chown -R 65534 ."], cwd=repository, check=True)

    with tempfile.TemporaryDirectory() as above:
        Path(above).chmod(mode)
        (repository := Path(above, "app")).mkdir()
        keys = "core.fsmonitor core.pager diff.external diff.x.textconv filter.lfs.clean"
        in_repository(
            f"""echo '* diff=x filter=lfs' > .gitattributes; echo old > a; {COMMIT}; echo new > a
            for key in {keys}; do git config $key 'touch ran; cat'; done"""
        )
        assert "+new" in read(f"cd {repository} && git status && git log -p && git blame a && git grep new && git diff")

        in_repository("git config -f .git/config filter.x.clean 'touch ran; cat'")
        with pytest.raises(Refused, match="filter program"):
            read(f"git -C {repository} status")
        assert not (repository / "ran").exists()


@as_root
def test_git_leaves_root_for_the_owner(read):
    with tempfile.TemporaryDirectory() as folder:
        set_up = f"echo old > a; {COMMIT}; chown -R 65534 .; rm a; echo private > a; chmod 600 a"
        subprocess.run(["sh", "-ec", set_up], cwd=folder, check=True)
        assert "Permission denied" in read(f"git -C {folder} diff")


@pytest.fixture
def contained(tmp_path):
    """The /proc folder of a process that sees, in `plain`, files that we do not."""
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    set_up = """mount -t tmpfs own plain; cd plain; echo inside > a; echo private > b.key; ln -s b.key c; mkfifo d
        echo ready; exec cat"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-m", "sh", "-ec", set_up], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        yield f"/proc/{process.pid}"


def test_a_containers_files_are_read_and_vetted(read, contained, tmp_path):
    for folder in (f"{contained}/cwd", f"{contained}/root{tmp_path}/plain"):
        assert read(f"cat {folder}/a; grep -rh . {folder}/; cd {folder} && cat a") == "inside\n" * 3
        for command in (f"cat {folder}/c", f"cat {folder}/d", f"cd {folder} && cat c", f"cat {folder}/../link"):
            with pytest.raises(Refused, match="leads to"):
                read(command)


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("venv/bin/pip list", "flash-attn 2.6.3\nPyYAML 6.0\n"),
        ("~/venv/bin/python -m pip freeze", "flash-attn==2.6.3\nPyYAML==6.0\n"),
        ("venv/bin/pip show pyyaml flash-attn | cut -d' ' -f2", "PyYAML\n6.0\nflash-attn\n2.6.3\n"),
    ],
)
def test_a_virtual_environment_is_listed_from_its_metadata(read, tmp_path, command, printed):
    for name, version in [("flash-attn", "2.6.3"), ("PyYAML", "6.0")]:
        folder = tmp_path / f"venv/lib/python3.12/site-packages/{name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n\nName: other\n")
    assert read(command) == printed
