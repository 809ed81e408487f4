"""What is known about log lines. The facts are in `signatures.toml`."""

import re
import tomllib
from importlib.resources import files

from crosscheck.bot.records import Record


class Signature(Record):
    pattern: re.Pattern[str]
    meaning: str
    grave: bool = False
    lasting: bool = False


class Knowledge(Record):
    routine: tuple[re.Pattern[str], ...]
    prefix: re.Pattern[str]
    filler: re.Pattern[str]
    probe: re.Pattern[str]
    hung_up: re.Pattern[str]
    request: re.Pattern[str]
    launched: re.Pattern[str]
    serving: re.Pattern[str]
    flood: str
    signatures: tuple[Signature, ...]


KNOWN = Knowledge.model_validate(tomllib.loads(files(__package__).joinpath("signatures.toml").read_text("utf-8")))


def message(folded: str) -> str:
    """A line without what the journal and the logger put before it."""
    return KNOWN.prefix.sub("", folded, count=1)
