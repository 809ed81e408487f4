import re
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from crosscheck.bot.triage.logs.look import Run, judge

CASES, SIGNATURES = (
    tomllib.loads(Path(__file__).with_name(f"{name}_cases.toml").read_text()) for name in ("log", "signature")
)
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
START = """\
[2026-03-10 11:00:00] Found 8 devices
[2026-03-10 11:00:01] server_args=ServerArgs(log_level='error', watchdog_timeout=300)
[2026-03-10 11:00:02] Warning: using a slow tokenizer.
[2026-03-10 11:08:00] Capture cuda graph end.
[2026-03-10 11:09:00] INFO: Application startup complete.
[2026-03-10 11:09:01] Start of pd disaggregation warmup
[2026-03-10 11:09:30] The server is fired up and ready to roll!"""
TRAFFIC = "\n".join(
    f'[2026-03-10 11:20:00] INFO: 10.0.0.1:{port} - "POST /v1/chat/completions HTTP/1.1" 200 OK' for port in range(100)
)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_log(case):
    run = Run(case["up"], 1200) if "up" in case else None
    text = re.sub(r"(?m)^(\d+) x (.*)", lambda each: "\n".join([each[2]] * int(each[1])), case["log"])
    findings = judge(text.replace("START", START).replace("TRAFFIC", TRAFFIC), NOW, run)

    assert [finding.level for finding in findings] == [level for level, *_ in case["findings"]], findings
    for finding, (_, *parts) in zip(findings, case["findings"], strict=True):
        for part, shown in zip(parts, (finding.text, *finding.lines), strict=True):
            assert part in shown


@pytest.mark.parametrize(("meaning", "line"), SIGNATURES.items(), ids=SIGNATURES)
def test_signature(meaning, line):
    (finding,) = judge(f"{TRAFFIC}\n{line}\n", NOW)

    assert meaning in finding.text
