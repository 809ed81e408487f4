"""A scripted reply as the API would send it: one message, or a stream of events."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydantic_core import from_json

from crosscheck.lab.messages.prompt import BYTES_PER_TOKEN, count_tokens
from crosscheck.lab.messages.script import Json, Reply, Request

DELTAS_PER_BLOCK = 4
REFUSAL = {"type": "refusal", "category": "cyber", "explanation": "The request was declined."}


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


@dataclass(frozen=True)
class Block:
    start: Json
    """The block as `content_block_start` announces it."""
    payload: str
    """Its signature, its text, or its input as JSON."""

    def whole(self) -> Json:
        if self.start["type"] == "tool_use":
            return self.start | {"input": from_json(self.payload or "{}", allow_partial=True)}
        return self.start | {"signature" if self.start["type"] == "thinking" else "text": self.payload}

    def deltas(self) -> list[Json]:
        if self.start["type"] == "thinking":
            return [{"type": "signature_delta", "signature": self.payload}]
        step = max(1, -(-len(self.payload) // DELTAS_PER_BLOCK))
        pieces = [self.payload[at : at + step] for at in range(0, len(self.payload), step)]
        if self.start["type"] == "text":
            return [{"type": "text_delta", "text": piece} for piece in pieces]
        return [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces]]


@dataclass(frozen=True)
class Output:
    model: str
    blocks: list[Block]
    stop_reason: str
    usage: Json

    @property
    def opening_usage(self) -> Json:
        """All that a client learns about usage from a stream that does not finish."""
        return self.usage | {"output_tokens": 1}

    def message(self) -> Json:
        content = [block.whole() for block in self.blocks]
        return self._envelope() | self._stop() | {"content": content, "usage": self.usage}

    def opening(self) -> list[Json]:
        blank = dict.fromkeys(self._stop()) | {"content": [], "usage": self.opening_usage}
        return [{"type": "message_start", "message": self._envelope() | blank}, {"type": "ping"}]

    def events(self) -> list[Json]:
        usage = {name: count for name, count in self.usage.items() if name.endswith("_tokens")}
        closing: Json = {"type": "message_delta", "delta": self._stop(), "usage": usage}
        return [*self.opening(), *self._content(), closing, {"type": "message_stop"}]

    def unfinished(self) -> list[Json]:
        """The events up to the middle of the last block."""
        last = self.blocks[-1]
        halved = replace(last, payload=last.payload[: len(last.payload) // 2])
        return [*self.opening(), *replace(self, blocks=[*self.blocks[:-1], halved])._content()][:-1]

    def _envelope(self) -> Json:
        return {"id": new_id("msg"), "type": "message", "role": "assistant", "model": self.model}

    def _stop(self) -> Json:
        details = REFUSAL if self.stop_reason == "refusal" else None
        return {"stop_reason": self.stop_reason, "stop_sequence": None, "stop_details": details}

    def _content(self) -> Iterator[Json]:
        for index, block in enumerate(self.blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block.start}
            for delta in block.deltas():
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}


def compose(request: Request, reply: Reply, signature: str, input_usage: Json) -> Output:
    limit = request.body["max_tokens"]
    visible = list(_visible(reply))
    estimate = count_tokens("".join(block.payload for block in visible).encode())
    tokens = max(1, estimate) if reply.output_tokens is None else reply.output_tokens
    stop_reason = reply.stop_reason
    if tokens > limit:
        spent_thinking = max(0, tokens - estimate)
        visible = list(_cut(visible, (limit - spent_thinking) * BYTES_PER_TOKEN))
        tokens, stop_reason = limit, "max_tokens"
    thinking = Block({"type": "thinking", "thinking": "", "signature": ""}, signature)
    usage = input_usage | {"output_tokens": tokens, "service_tier": "standard"}
    return Output(request.model, [thinking, *visible] if limit else [], stop_reason, usage)


def _visible(reply: Reply) -> Iterator[Block]:
    if reply.text:
        yield Block({"type": "text", "text": ""}, reply.text)
    for call in reply.calls:
        start = {"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": {}}
        yield Block(start | {"caller": {"type": "direct"}}, json.dumps(call.input, ensure_ascii=False))


def _cut(blocks: list[Block], room: int) -> Iterator[Block]:
    for block in blocks:
        if room <= 0:
            return
        data = block.payload.encode()
        yield replace(block, payload=data[:room].decode(errors="ignore"))
        room -= len(data)
