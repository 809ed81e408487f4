import json
import re
import string
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscheck.bot.masking import MASK, Masker

GROUPS = tomllib.loads(Path(__file__).with_name("masking_cases.toml").read_text(encoding="utf-8"))
CASES = {f"{group}.{name}": case.replace("¦", "") for group in GROUPS for name, case in GROUPS[group].items()}
PIECES = sorted({piece for case in CASES.values() for piece in re.split(r"[«»]|(\s)", case) if piece})
SECRET = "fake-0a1b2c3d4e5f6g7h8i9j"

jumbles = st.lists(st.sampled_from([*PIECES, MASK, SECRET]) | st.text(max_size=2), max_size=30).map("".join)
secrets = st.text(string.ascii_letters + string.digits, min_size=12, max_size=60).map("f4ke".__add__)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
def test_masks_exactly_the_marked_text(case: str) -> None:
    expected = re.sub("«[^»]*»", MASK, case)
    assert Masker().mask(re.sub("[«»]", "", case)) == expected
    assert Masker().mask(expected) == expected


@pytest.mark.parametrize(
    "launch",
    [
        f"vllm serve m --api-key other {SECRET} --port 1",
        f'Environment="HF_TOKEN={SECRET}"',
        f"serve\0--api-key\0{SECRET}\0",
        f"API_KEY=${{API_KEY:-{SECRET}}}",
        f"REDIS_URL=redis://:{SECRET}@db",
    ],
)
def test_a_learned_secret_is_masked_without_its_name(launch: str) -> None:
    masker = Masker()
    masker.learn(launch)
    assert masker.mask(f"rejected {SECRET}!") == f"rejected {MASK}!"
    assert Masker().mask(SECRET) == SECRET


@pytest.mark.parametrize(
    "value", ["true", "EMPTY", "abc12", "123456789012", "/secrets/key.txt", "$SERVICE_KEY", "postgres", MASK]
)
def test_everyday_values_are_not_learned(value: str) -> None:
    masker = Masker()
    masker.learn(f"API_KEY={value}")
    assert masker.mask(f"saw {value}") == f"saw {value}"


def test_prompts_are_not_learned() -> None:
    masker = Masker()
    masker.learn("Receive: obj=GenerateReqInput(text='CUDA out of memory')")
    assert masker.mask("CUDA out of memory") == "CUDA out of memory"


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("f.ke1", "f.ke1 fake1", f"{MASK} fake1"),
        ("mask", f"mask {MASK}", f"{MASK} {MASK}"),
        ("fake-1\nfake-2\n", "fake-1\nfake-2\n", f"{MASK}\n{MASK}\n"),
        ("", "text", "text"),
        ("t", "text", "text"),
        (SECRET, SECRET[3:14], SECRET[3:14]),
    ],
)
def test_remember(value: str, text: str, expected: str) -> None:
    masker = Masker()
    masker.remember(value)
    assert masker.mask(text) == expected


@given(secrets, st.integers(0, 20), st.data())
def test_a_long_fragment_is_masked_at_any_offset(secret: str, offset: int, data: st.DataObject) -> None:
    start = data.draw(st.integers(0, len(secret) - 12))
    end = data.draw(st.integers(start + 12, len(secret)))
    masker = Masker()
    masker.remember(secret)
    assert masker.mask(" " * offset + secret[start:end]) == " " * offset + MASK


@given(jumbles, secrets)
def test_earlier_lines_cannot_hide_a_secret(before: str, secret: str) -> None:
    assert Masker().mask(f"{before}\n\nexport API_KEY={secret}").endswith(f"API_KEY={MASK}")


@given(jumbles)
def test_masking_is_idempotent_and_keeps_the_lines(text: str) -> None:
    masker = Masker()
    masker.remember(SECRET)
    masked = masker.mask(text)
    assert masker.mask(masked) == masked
    assert len(masked.splitlines()) == len(text.splitlines())
    assert SECRET not in masked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"password": 123456}', {"password": MASK}),
        ('[{"password":-12.5},{"secret":null},{"n":1}]', [{"password": MASK}, {"secret": None}, {"n": 1}]),
        (r'{"log": "{\"password\": 1234}"}', {"log": f'{{"password": "{MASK}"}}'}),
        ('{"event": "request.finished", "output_ids": [1, 2]}', {"event": "request.finished", "output_ids": MASK}),
    ],
)
def test_masked_json_is_still_json(text: str, expected: object) -> None:
    masked = Masker().mask(text)
    assert json.loads(masked) == expected
    assert Masker().mask(masked) == masked
