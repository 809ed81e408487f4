import json

import pytest

from crosscheck.bot.masking import Masker

LINE_MAX = 48 * 1024
PROMPT = "private words " * 9000
LOGGED = f"Finish: obj=GenerateReqInput(text='{PROMPT}', input_ids={[31337] * 9000}), out={{'text': 'private', 'n': 1}}"
FORMATS = {
    "cat": "{}\n".format,
    "short": "Jan 02 14:09:01 gpu1 python3[118]: {}\n".format,
    "interleaved": "Jan 02 14:09:01 gpu1 python3[118]: {}\nJan 02 14:09:01 gpu1 cron[9]: it's late\n".format,
    "verbose": "Sat 2027-01-02\n    _PID=118\n    MESSAGE={}\n".format,
    "json": lambda piece: json.dumps({"_PID": "118", "MESSAGE": piece}) + "\n",
}


def split(line, form=FORMATS["short"]):
    return "".join(form(line[start : start + LINE_MAX]) for start in range(0, len(line), LINE_MAX))


@pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS.keys())
def test_a_split_request_is_masked_to_its_end(form):
    text = split(LOGGED, form) + form("ERROR it's down")

    masked = Masker().mask(text)

    assert not any(word in masked for word in ("private", "words", "31337"))
    assert "'n': 1}" in masked
    assert masked.endswith(form("ERROR it's down"))
    assert [masked.count(kept) for kept in ("\n", "it's late")] == [text.count(kept) for kept in ("\n", "it's late")]
    assert Masker().mask(masked) == masked
    assert Masker().mask(text, show_prompts=True) == text


def test_a_value_that_never_closes_costs_one_line_and_hides_no_other_request():
    text = f"Received request a: prompt: '{PROMPT}\nReceived request b: prompt: 'private'\nnext\n"

    masked = Masker().mask(text)

    assert "private" not in masked
    assert masked.endswith("\nnext\n")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_message_in_bytes_is_masked_as_text(indent):
    message = "\x1b[32mINFO\x1b[0m Received request a: prompt: 'private', API_\x1b[1mKEY=fake-1 é"
    text = json.dumps({"MESSAGE": list(message.encode()), "_PID": "1"}, indent=indent)

    masked = Masker().mask(text)

    assert json.loads(masked)["MESSAGE"] == "INFO Received request a: prompt: '[masked]', API_KEY=[masked] é"
    assert masked.count("\n") == text.count("\n")
    assert Masker().mask(masked) == masked
