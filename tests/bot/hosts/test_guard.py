import os
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard import judge
from crosscheck.bot.hosts.guard.script import script
from crosscheck.bot.hosts.guard.words import HOME
from crosscheck.bot.hosts.routines import READ, SHELL, START_MARK

HERE = Path(__file__).parent
ALLOWED = [line for line in (HERE / "guard_allowed.txt").read_text().splitlines() if not line.startswith("#")]
REFUSED = tomllib.loads((HERE / "guard_refused.toml").read_text())
REBUILT = tomllib.loads((HERE / "guard_rebuilt.toml").read_text())


def sh(text: str, folder: Path, path: str = os.environ["PATH"], shell: str = "/bin/sh") -> str:
    environment = {"PATH": path, "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    command = [shell, "-c", text]
    return subprocess.check_output(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL).decode()


@pytest.mark.parametrize("text", ALLOWED)
def test_an_allowed_read_is_judged_the_same_once_rebuilt(text: str) -> None:
    read = judge(text)
    assert judge(read.shell) == read


@pytest.mark.parametrize(("text", "reason"), [(text, why) for why, texts in REFUSED.items() for text in texts])
def test_a_refusal_gives_its_reason(text: str, reason: str) -> None:
    with pytest.raises(Refused) as refusal:
        judge(text)
    assert reason in str(refusal.value)


@pytest.mark.parametrize("text", ["strace -p 1", "frobnicate", "/opt/venv/bin/pip check", "cat ~/.ssh/config"])
def test_a_refusal_is_brief(text: str) -> None:
    with pytest.raises(Refused) as refusal:
        judge(text)
    assert len(str(refusal.value)) < 300
    assert HOME not in str(refusal.value)


@pytest.mark.parametrize("text", ["echo " + "a" * 10_000, "echo" + " a" * 3_000], ids=["written", "rebuilt"])
def test_long_text_is_refused(text: str) -> None:
    with pytest.raises(Refused, match="Split it"):
        judge(text)


@pytest.mark.parametrize(("text", "shell"), REBUILT["shell"].items())
def test_what_runs_is_rebuilt(text: str, shell: str) -> None:
    assert judge(text).shell == shell


@pytest.mark.parametrize(("text", "paths"), REBUILT["paths"].items())
def test_paths_are_complete(text: str, paths: list[str]) -> None:
    assert list(judge(text).programs[-1].paths) == paths


@pytest.mark.parametrize("text", ["grep -r needle", "grep -r needle . --include='*'", "grep -s needle *"])
def test_a_search_passes_over_secrets(text: str, tmp_path: Path) -> None:
    for name in ("notes.txt", "server.key", "id_rsa", ".aws/config", ".cache/huggingface/token"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("needle\n")
    assert sh(judge(text).shell, tmp_path).removeprefix("./") == "notes.txt:needle\n"


def test_git_runs_nothing_from_its_config_and_leaves_its_index(tmp_path: Path) -> None:
    sh(
        """set -e
        git init -q . 2>/dev/null; echo old > a; echo same > b; echo '* diff=x filter=lfs' > .gitattributes
        git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first
        for key in core.fsmonitor core.pager diff.external diff.x.textconv filter.lfs.clean; do
            git config $key 'touch ran; cat'
        done
        echo new > a; touch -t 200001010000 b""",
        tmp_path,
    )
    index = (tmp_path / ".git/index").read_bytes()
    output = sh(judge("git status && git diff && git log -p && git show && git blame a").shell, tmp_path)
    assert "+new" in output
    assert not (tmp_path / "ran").exists()
    assert (tmp_path / ".git/index").read_bytes() == index


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder whose only program is a `pgrep` that prints its arguments."""
    folder = tmp_path_factory.mktemp("stand-in")
    (folder / "pgrep").write_text('#!/bin/sh\nfor word; do printf "%s\\0" "$word"; done\n')
    (folder / "pgrep").chmod(0o755)
    return folder


TEXT = st.text("ab1 \t\n'\"\\$`*?[]{}()<>|&;#~!=,.-é", max_size=6)
FRAGMENT = st.one_of(
    TEXT.map(shlex.quote),
    TEXT.map(lambda text: f'"{text}"'),
    TEXT.map(lambda text: "".join(f"\\{character}" for character in text)),
    st.text("ab1*?[]{}#~!=,.$é", max_size=3),
    st.sampled_from(["{a,b}", "{,1}", "{1..3}", "~/", "$HOME"]),
    st.sampled_from([" ", " ", "\t", "\\\n"]),
)


@given(st.lists(FRAGMENT, max_size=6))
def test_accepted_words_reach_the_program_as_written(stand_in: Path, fragments: list[str]) -> None:
    text = "pgrep " + "".join(fragments)
    try:
        read = judge(text)
    except Refused:
        reject()
    arrived = sh(read.shell, stand_in, path=str(stand_in))
    assert tuple(arrived.replace(str(stand_in), HOME).split("\0")[:-1]) == read.programs[0].words
    assert arrived == sh(f"set -f -o posix; {text}", stand_in, path=str(stand_in), shell="/bin/bash")
    assert judge(read.shell) == read


@pytest.mark.parametrize("login_shell", ["bash", "zsh", "fish"])
@settings(max_examples=40)
@given(fragments=st.lists(FRAGMENT, max_size=6), checked=st.booleans())
def test_the_login_shell_makes_no_difference(
    stand_in: Path, login_shell: str, fragments: list[str], checked: bool
) -> None:
    if not (program := shutil.which(login_shell)):
        pytest.skip(f"{login_shell} is not installed")
    try:
        read = judge(("cat /dev/null; " if checked else "") + "pgrep " + "".join(fragments))
    except Refused:
        reject()
    environment = {"PATH": f"{stand_in}:{os.defpath}", "HOME": str(stand_in)}
    sent = READ.script("5", script(read))
    printed = subprocess.check_output([program, "-c", SHELL], input=sent, cwd=stand_in, env=environment)
    arrived = printed.partition(START_MARK)[2].decode().replace(str(stand_in), HOME)
    assert tuple(arrived.split("\0")[:-1]) == read.programs[-1].words
