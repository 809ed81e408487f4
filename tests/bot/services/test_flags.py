import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscheck.bot.errors import Refused
from crosscheck.bot.services.flags import set_flag, unset_flag
from crosscheck.bot.services.script import SHELL
from crosscheck.bot.services.systemd import UNIT

CASES = tomllib.loads(Path(__file__).with_name("flag_edits.toml").read_text())
values = st.text(st.sampled_from(list("a1 -=$%\"'\\;#*{}é`&")), max_size=8)


def edit(name):
    case, syntax = CASES[name], UNIT if name.startswith("unit") else SHELL
    if "unset" in case:
        return unset_flag(case["before"].encode(), syntax, case["unset"]).decode()
    return set_flag(case["before"].encode(), syntax, case["set"], case.get("value")).decode()


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "after" in case])
def test_the_smallest_edit(name):
    assert edit(name) == CASES[name]["after"]


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "refused" in case])
def test_an_uncertain_edit_is_refused(name):
    with pytest.raises(Refused, match=CASES[name]["refused"]):
        edit(name)


@settings(max_examples=60)
@given(values)
def test_a_value_reaches_a_real_shell_exactly(value):
    script = set_flag(b"vllm() { printf '%s\\n' \"$@\"; }\nvllm serve m --a 1\n", SHELL, "b", value)

    arguments = subprocess.run(["sh"], input=script, capture_output=True, check=True).stdout.decode().split("\n")[:-1]

    assert arguments in (["serve", "m", "--a", "1", "--b", value], ["serve", "m", "--a", "1", f"--b={value}"])


@pytest.mark.parametrize(("syntax", "head"), [(SHELL, ""), (UNIT, "[Service]\nExecStart=")])
@given(first=values, second=values, gap=st.sampled_from([" ", " \\\n    "]))
def test_setting_twice_and_then_removing_gives_back_the_same_bytes(syntax, head, first, second, gap):
    original = f"{head}vllm serve m{gap}--a 1{gap}--c\n".encode()

    edited = set_flag(set_flag(original, syntax, "b", first), syntax, "b", second)

    assert syntax.commands(edited)[0][-1].value in (second, f"--b={second}")
    assert unset_flag(edited, syntax, "b") == original
