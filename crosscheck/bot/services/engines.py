"""What is known about inference engines. The facts are in `engines.toml`."""

import re
import tomllib
from importlib.resources import files

from crosscheck.bot.records import Record


class MetricNames(Record):
    queued: tuple[str, ...]
    running: tuple[str, ...]
    kv_used: tuple[str, ...]
    tokens: tuple[str, ...]


class Engines(Record):
    launchers: tuple[str, ...]
    bystanders: frozenset[str]
    wrappers: re.Pattern[str]
    get_routes: tuple[str, ...]
    post_routes: tuple[str, ...]
    load_begins: str
    load_ends: str
    notable: tuple[str, ...]
    metrics: MetricNames


ENGINES = Engines.model_validate(tomllib.loads(files(__package__).joinpath("engines.toml").read_text("utf-8")))
