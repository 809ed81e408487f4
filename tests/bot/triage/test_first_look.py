import os
import signal

from crosscheck.bot.triage.first_look import notable_lines, triage


async def unstored(output):
    return None


async def test_a_dead_service_is_bad_and_its_last_error_is_shown(host, fleet):
    os.kill(int((host.folder / "server.pid").read_text()), signal.SIGKILL)
    with host.log.open("ab") as log:
        log.write(b"\x1b[31mtorch.OutOfMemoryError: CUDA out of memory \xff\x1b[0m\n")

    (result,) = await triage(fleet, ["kimi"], unstored)

    findings = {finding.topic: finding for finding in result.findings}
    assert (findings["Service"].level, findings["Service"].text) == ("bad", "not running")
    assert "nothing accepts connections" in findings["Health"].text
    assert findings["Logs"].lines[0] == "torch.OutOfMemoryError: CUDA out of memory \ufffd"


async def test_a_missing_log_is_not_checked_rather_than_fine(host, fleet):
    host.log.unlink()

    (result,) = await triage(fleet, ["kimi"], unstored)

    assert result.findings[-1].level == "not checked"


def test_grave_lines_come_first_and_repeats_are_counted():
    lines = [
        "10:00 CUDA out of memory",
        '10:01 "POST /v1/chat HTTP/1.1" 500',
        *(f"10:0{n} WARNING queue is {n} long" for n in range(2, 5)),
        '10:05 "POST /v1/chat HTTP/1.1" 200',
        "10:06 server_args=ServerArgs(log_level='error', watchdog_timeout=300)",
    ]

    assert notable_lines(lines) == (lines[0], lines[1], "10:04 WARNING queue is 4 long  (3 times)")
