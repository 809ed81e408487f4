"""What a script is asked, and what it can answer."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]


def as_blocks(content: str | list[Json]) -> list[Json]:
    """Content in its long form: a string is short for one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return content


def _text(content: str | list[Json]) -> str:
    return "\n".join(
        block["text"] if block["type"] == "text" else _text(block.get("content", ""))
        for block in as_blocks(content)
        if block["type"] in ("text", "tool_result")
    )


@dataclass(frozen=True)
class Request:
    """A request that passed every rule."""

    body: Json

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def turn(self) -> int:
        """The number of assistant messages so far."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def opening(self) -> str:
        """All text of the first user message."""
        return _text(self.body["messages"][0]["content"])

    @property
    def latest(self) -> str:
        """All text and tool-result text since the last assistant message."""
        messages = self.body["messages"]
        start = max((i + 1 for i, each in enumerate(messages) if each["role"] == "assistant"), default=0)
        return "\n".join(_text(message["content"]) for message in messages[start:])

    @property
    def results(self) -> list[str]:
        """The text of every tool result so far, in order."""
        return [
            _text(block.get("content", ""))
            for message in self.body["messages"]
            for block in as_blocks(message["content"])
            if block["type"] == "tool_result"
        ]


@dataclass(frozen=True)
class Call:
    """One use of a tool. It is sent as given, so a script can get a name or an input wrong on purpose."""

    name: str
    input: Json


@dataclass(frozen=True, init=False)
class Reply:
    """An assistant turn: a thinking block, then the text, then the calls."""

    calls: tuple[Call, ...]
    text: str
    stop_reason: str
    output_tokens: int | None
    """Replaces the estimate. Whatever the text and calls do not account for was spent on thinking."""

    def __init__(
        self, *calls: Call, text: str = "", stop_reason: str | None = None, output_tokens: int | None = None
    ) -> None:
        object.__setattr__(self, "calls", calls)
        object.__setattr__(self, "text", text)
        object.__setattr__(self, "stop_reason", stop_reason or ("tool_use" if calls else "end_turn"))
        object.__setattr__(self, "output_tokens", output_tokens)


@dataclass(frozen=True)
class HttpError:
    """An error status in place of a reply."""

    status: int
    type: str
    message: str
    retry_after: float | None = None


@dataclass(frozen=True)
class StreamError:
    """An error event after `message_start`. A request that does not stream gets a 529 or a 500."""

    type: str = "overloaded_error"


@dataclass(frozen=True)
class CutShort:
    """A reply that stops in the middle of its last block."""

    reply: Reply
    how: Literal["clean", "reset", "empty"] = "clean"
    """The body ends as if it were whole, the connection drops, or the 200 has no body at all."""


Failure = HttpError | StreamError | CutShort
