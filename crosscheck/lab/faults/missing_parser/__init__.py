"""A server launched without its parsers puts raw tool-call and thinking tokens in `content`."""

from importlib.resources import files

from crosscheck.lab.faults.fault import Fault
from crosscheck.lab.faults.missing_parser.script import reply

FAULT = Fault(
    flags=(
        "--model-path moonshotai/Kimi-K2-Thinking",
        "--tp-size 8",
        "--api-key practice-key-not-real",
        "--trust-remote-code",
    ),
    report=files(__package__).joinpath("report.md").read_text(encoding="utf-8").strip(),
    script=reply,
)
