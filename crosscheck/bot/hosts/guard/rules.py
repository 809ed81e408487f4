"""The shape of the rules, which are the TOML files in this package."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, Field

from crosscheck.bot.records import Record

_Value = TypeVar("_Value")


def _split(names: object) -> object:
    return names.split() if isinstance(names, str) else names


def _spread(table: object) -> object:
    if not isinstance(table, dict):
        return table
    spread = {name: value for names, value in table.items() for name in names.split()}
    if len(spread) != sum(len(names.split()) for names in table):
        raise ValueError("a name is listed twice")
    return spread


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
"""Written as one string, with spaces between the names."""

ByName = Annotated[dict[str, _Value], BeforeValidator(_spread)]
"""A table in which one key can hold several names."""


class Rule(Record):
    """What one program or subcommand may be given. Whatever is not here is refused."""

    style: Literal["bundled", "whole", "none"] = "bundled"
    """`-ab` is two options, one option, or plain text."""
    flags: Names = ()
    """Options with no value."""
    values: Names = ()
    """Options that always take a value."""
    optional: Names = ()
    """Options that take a value only when it is attached."""
    limited: ByName[re.Pattern[str]] = Field(default_factory=dict)
    """Options whose value must match. They always take one, unless they are `optional` too."""
    files: Names = ()
    """Options whose value is a file to read."""
    chdir: Names = ()
    """Options whose value is the folder that later paths start from."""
    counts: bool = False
    """Whether `-20` is an option."""
    dashed_values: bool = False
    """Whether a value in its own word may look like an option. Only where the program surely agrees."""
    needs: tuple[Names, ...] = ()
    """One option from each of these groups must be given."""
    forced: Names = ()
    """Arguments that are always put first."""

    subcommands: "ByName[Rule]" = Field(default_factory=dict)
    subcommand_first: bool = False
    """Whether a subcommand counts as one only when no option comes before it."""
    verbs: Names = ()
    """What the first operand may be, where all verbs share their options."""
    script: re.Pattern[str] | None = None
    """What the first operand must match, where it is a pattern or a script."""
    script_options: Names = ()
    """Options that take the place of that first operand."""
    operands: Literal["none", "text", "names", "contents"] = "none"
    """The other operands: none, plain text, paths that are only listed, or paths that are read."""
    operand_pattern: re.Pattern[str] | None = None
    min_operands: int = 0
    max_operands: int | None = None
    opens_cwd: Literal["never", "by default", "always"] = "never"

    descends: bool | Names = False
    """Whether it reads the files inside a folder: always, or with one of these options."""
    skip: tuple[str, str] | None = None
    """The option prefixes that make it pass over a file name, and over a folder name."""

    advice: str = ""
    """What would work, said when its operands or a missing option are refused."""
    instead: ByName[str] = Field(default_factory=dict)
    """What would work, for particular options and subcommands that are refused."""


class Places(Record):
    """What may be listed but not read. `*` is the only wildcard, and a folder covers all that is in it."""

    homes: Names
    """Where a command starts, and what `~` stands for below."""
    secret_files: Names
    """File names, in any folder."""
    secret_folders: Names
    """Folder names, in any folder."""
    secret_paths: Names
    keyless: Names
    """Folders in which a glob is taken not to meet one of `secret_files`."""
    special: Names
    """Paths that never end, lose what is read from them, or lead elsewhere. Folders end in `/`."""
    ordinary: Names
    """Exceptions to `special`."""


class Rules(Record):
    programs: ByName[Rule]
    instead: ByName[str]
    """What would work, for programs that are left out."""
    places: Places


@cache
def rules() -> Rules:
    package = files(__package__)
    programs = "\n".join(
        file.read_text("utf-8") for file in (package / "programs").iterdir() if file.name.endswith(".toml")
    )
    return Rules.model_validate(
        {
            "programs": tomllib.loads(programs),
            "instead": tomllib.loads((package / "instead.toml").read_text("utf-8")),
            "places": tomllib.loads((package / "places.toml").read_text("utf-8")),
        }
    )
