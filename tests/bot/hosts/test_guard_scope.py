"""What the guard makes of a command, given a config."""

import tomllib
from pathlib import Path

import pytest

from crosscheck.bot import config
from crosscheck.bot.errors import BadConfig, Refused
from crosscheck.bot.fleet import Fleet

CASES = tomllib.loads(Path(__file__).with_name("guard_filters.toml").read_text())


def judge(command, rules=None, host="gpu1"):
    service = config.Service(hosts=["gpu1"], unit="vllm.service", url="http://127.0.0.1:8000")
    hosts = {name: config.Host(ssh=f"{name}.invalid") for name in ("gpu1", "gpu2")}
    return Fleet(config.Config(hosts=hosts, services={"vllm": service}, read_rules=rules)).judge(host, command)


@pytest.mark.parametrize("command", CASES["allowed"])
def test_allowed(command):
    read = judge(command)
    assert judge(read.shell) == read


@pytest.mark.parametrize(("command", "why"), [(each, why) for why, some in CASES["refused"].items() for each in some])
def test_refused(command, why):
    with pytest.raises(Refused) as refusal:
        judge(command)
    assert why in str(refusal.value)


@pytest.mark.parametrize(("command", "shell"), CASES["rebuilt"].items())
def test_rebuilt(command, shell):
    assert judge(command).shell == shell


def test_a_service_is_reached_from_its_own_host_only():
    with pytest.raises(Refused, match="none has a `url`"):
        judge("curl localhost:8000/health", host="gpu2")


def test_an_operator_adds_programs_options_and_subcommands(tmp_path):
    (rules := tmp_path / "rules.toml").write_text(
        '[rackctl]\nverbs = "show"\n[wc]\nflags = "--own"\n[git.subcommands.log]\nflags = "--own"\n'
    )

    assert "--no-textconv" in judge("rackctl show | wc -l --own; git status; git log --own -p", rules).shell
    for command, given in [("rackctl reset", rules), ("rackctl show", None), ("git show --own", rules)]:
        with pytest.raises(Refused):
            judge(command, given)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[rackctl]\nflag = "-a"', "rackctl.flag: unknown key"),
        ('[rackctl]\nlimited."-a" = "("', "rackctl.limited.-a"),
        ("rackctl = 1", "rackctl: should be a table"),
        ("[rackctl", "not valid TOML"),
    ],
)
def test_bad_rules_name_their_key(tmp_path, text, said):
    (rules := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(BadConfig, match=said):
        judge("ls", rules)
