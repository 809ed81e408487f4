"""Lengths of time, and how they are said."""

HOUR = 3600
DAY = 24 * HOUR


def span(seconds: float) -> str:
    for unit, size in (("days", DAY), ("h", HOUR), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
