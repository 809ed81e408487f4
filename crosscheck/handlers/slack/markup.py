"""A Slack message's text, as its author typed it."""

import re

_BRACKETS = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def mentions(text: str, user: str) -> bool:
    return any(target == f"@{user}" for target, _ in _BRACKETS.findall(text))


def as_typed(text: str, bot_user: str) -> str:
    def resolve(match: re.Match[str]) -> str:
        target, label = match.groups()
        if target == f"@{bot_user}":
            return ""
        if target.startswith(("@", "#", "!")):
            return ("#" if target[0] == "#" else "@") + (label or target[1:]).lstrip("@")
        if not label or target.endswith(label):
            return label or target  # Slack linked it by itself.
        return f"{label} ({target})"

    resolved = _BRACKETS.sub(resolve, text)
    return resolved.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
