import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "crosscheck"


def test_no_group_is_repeated_possessively():
    """Before Python 3.11.5, which Debian 12 does not have, such a group matches wrongly. An atomic group is safe."""
    files = [*SOURCE.rglob("*.py"), *SOURCE.rglob("*.toml")]

    assert [file.name for file in files if re.search(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+", file.read_text())] == []
