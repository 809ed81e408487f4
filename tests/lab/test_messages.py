import asyncio
import json
import time
from contextlib import asynccontextmanager

import anthropic
import httpx2
import pytest
from pydantic import BaseModel

from crosscheck.lab.messages import Call, CutShort, HttpError, MessagesServer, Reply, StreamError
from crosscheck.lab.messages.cache import PromptCache
from crosscheck.lab.messages.prompt import lay_out

MARK = {"type": "ephemeral"}
HOUR = {"type": "ephemeral", "ttl": "1h"}
LONG = "The GPU fell off the bus. " * 200
READ = Call("read", {"command": 'grep "Xid" kern.log', "hosts": ["gpü-1"], "sudo": True, "shift": -1.5})


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def result(call_id, content="ok", **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}


def tool(name="read", **fields):
    return {"name": name, "input_schema": {"type": "object"}, **fields}


def closed(required=True, **properties):
    names = list(properties) if required else []
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def strict(schema):
    return {"tools": [tool(strict=True, input_schema=schema)]}


BASE = {
    "model": "claude-opus-5-6",
    "max_tokens": 1000,
    "system": "Investigate.",
    "tools": [tool("read"), tool("answer")],
    "messages": [{"role": "user", "content": "Why is it slow?"}],
}


def connect(server, **options):
    defaults = {"api_key": server.api_key, "base_url": server.url, "max_retries": 0}
    return anthropic.AsyncAnthropic(**defaults | options)


@asynccontextmanager
async def serving(answer, **options):
    async def constant(request):
        return answer

    async with (
        MessagesServer(answer if callable(answer) else constant) as server,
        connect(server, **options) as client,
    ):
        yield server, client


async def streamed(client, **changes):
    async with client.messages.stream(**BASE, extra_body=changes) as stream:
        return await stream.get_final_message()


async def created(client, **changes):
    return await client.messages.create(**BASE, extra_body=changes)


async def converse(client, turns, **changes):
    messages = list(BASE["messages"])
    for turn in range(turns):
        reply = await streamed(client, messages=messages, **changes)
        results = [result(block.id, f"output {turn}") for block in reply.content if block.type == "tool_use"]
        messages += [{"role": "assistant", "content": [b.to_dict() for b in reply.content]}, user(*results)]
    return messages


either_way = pytest.mark.parametrize("ask", [streamed, created])


@either_way
@pytest.mark.parametrize(
    ("reply", "kinds", "stop_reason"),
    [
        (Reply(text="Héllo"), ["text"], "end_turn"),
        (Reply(READ, Call("answer", {}), text="Looking"), ["text", "tool_use", "tool_use"], "tool_use"),
        (Reply(stop_reason="refusal"), [], "refusal"),
    ],
)
async def test_a_reply_arrives_whole(ask, reply, kinds, stop_reason):
    async with serving(reply) as (server, client):
        message = await ask(client)
    assert [block.type for block in message.content] == ["thinking", *kinds]
    assert message.content[0].thinking == ""
    assert message.content[0].signature
    assert "".join(block.text for block in message.content if block.type == "text") == reply.text
    assert tuple(Call(b.name, b.input) for b in message.content if b.type == "tool_use") == reply.calls
    assert message.stop_reason == stop_reason
    assert (message.stop_details is not None) == (stop_reason == "refusal")
    assert server.usage == [message.usage.to_dict()]


async def test_tool_input_is_streamed_in_pieces():
    async with serving(Reply(READ)) as (_, client):
        events = [event async for event in await client.messages.create(**BASE, stream=True)]
    assert [event.delta.type if event.type == "content_block_delta" else event.type for event in events] == [
        *["message_start", "content_block_start", "signature_delta", "content_block_stop"],
        *["content_block_start", *["input_json_delta"] * 5, "content_block_stop"],
        *["message_delta", "message_stop"],
    ]


@either_way
async def test_output_is_cut_wherever_max_tokens_falls(ask):
    async with serving(Reply(READ, text="Looking")) as (_, client):
        needed = (await ask(client)).usage.output_tokens
        for limit in range(1, needed):
            message = await ask(client, max_tokens=limit)
            assert (message.stop_reason, message.usage.output_tokens) == ("max_tokens", limit)
        assert (await ask(client, max_tokens=8)).content[-1].input != READ.input
        assert (await ask(client, max_tokens=needed)).stop_reason == "tool_use"


async def test_thinking_can_use_up_max_tokens():
    async with serving(Reply(READ, output_tokens=5000)) as (_, client):
        assert [block.type for block in (await streamed(client)).content] == ["thinking"]
        assert (await streamed(client, max_tokens=5000)).usage.output_tokens == 5000


async def test_a_script_sees_the_conversation():
    async with serving(Reply(READ)) as (server, client):
        messages = await converse(client, 2)
        await streamed(client, messages=[*messages, user(text("Hurry")), {"role": "system", "content": "Stop"}])
    first, *_, last = server.requests
    assert (first.turn, first.latest, first.results) == (0, "Why is it slow?", [])
    assert (last.model, last.tools, last.turn) == ("claude-opus-5-6", ["read", "answer"], 2)
    assert (last.opening, last.latest) == ("Why is it slow?", "output 1\nHurry\nStop")
    assert last.results == ["output 0", "output 1"]


@pytest.mark.parametrize(
    ("ask", "failure", "raised", "status"),
    [
        (streamed, HttpError(529, "overloaded_error", "Overloaded"), anthropic.OverloadedError, 529),
        (streamed, HttpError(429, "rate_limit_error", "Slow down"), anthropic.RateLimitError, 429),
        (streamed, StreamError(), anthropic.APIStatusError, 200),
        (streamed, CutShort(Reply(READ), "reset"), anthropic.APIConnectionError, None),
        (streamed, CutShort(Reply(READ), "empty"), AssertionError, None),
        (created, StreamError(), anthropic.OverloadedError, 529),
        (created, CutShort(Reply(READ)), json.JSONDecodeError, None),
        (created, CutShort(Reply(READ), "reset"), anthropic.APIConnectionError, None),
        (created, CutShort(Reply(READ), "empty"), json.JSONDecodeError, None),
    ],
)
async def test_failures_reach_the_caller(ask, failure, raised, status):
    async with serving(failure) as (server, client):
        with pytest.raises(raised) as caught:
            await ask(client)
    assert caught.type is raised
    assert getattr(caught.value, "status_code", None) == status
    assert getattr(caught.value, "type", None) == getattr(failure, "type", None)
    assert server.rejections == []


async def test_a_stream_that_ends_early_raises_nothing():
    async with serving(CutShort(Reply(READ))) as (server, client):
        message = await streamed(client)
    assert message.stop_reason is None
    assert message.content[-1].input.keys() < READ.input.keys()
    assert server.usage == [message.usage.to_dict()]


async def test_the_sdk_retries_after_the_time_it_is_given():
    answers = [Reply(text="Done"), HttpError(429, "rate_limit_error", "Slow down", retry_after=0.6)]

    async def respond(request):
        return answers.pop()

    async with serving(respond, max_retries=1) as (_, client):
        started = time.monotonic()
        assert (await streamed(client)).stop_reason == "end_turn"
    assert time.monotonic() - started >= 0.6


async def test_a_crash_in_the_script_is_a_500_and_is_raised_on_leaving():
    async def respond(request):
        raise LookupError("no such turn")

    async def run():
        async with serving(respond) as (_, client):
            with pytest.raises(anthropic.InternalServerError):
                await streamed(client)

    with pytest.raises(LookupError, match="no such turn"):
        await run()


class Hanging:
    def __init__(self):
        self.entered, self.cancelled = asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        self.entered.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()


async def test_a_client_that_disconnects_cancels_the_script():
    script = Hanging()
    async with asyncio.timeout(10), serving(script) as (_, client):
        asking = asyncio.create_task(streamed(client))
        await script.entered.wait()
        asking.cancel()
        await script.cancelled.wait()


async def test_leaving_does_not_wait_for_the_script():
    script = Hanging()
    async with asyncio.timeout(10), MessagesServer(script) as server:
        client = connect(server)
        asking = asyncio.create_task(streamed(client))
        await script.entered.wait()
    assert script.cancelled.is_set()
    async with client:
        with pytest.raises(anthropic.APIConnectionError):
            await asking


@pytest.mark.parametrize(
    ("options", "changes", "raised"),
    [
        ({"api_key": "wrong"}, {}, anthropic.AuthenticationError),
        ({"default_headers": {"anthropic-version": anthropic.omit}}, {}, anthropic.BadRequestError),
        ({}, {"model": "claude-3-opus"}, anthropic.NotFoundError),
    ],
)
async def test_the_key_version_and_model_are_checked(options, changes, raised):
    async with serving(Reply(), **options) as (server, client):
        with pytest.raises(raised) as caught:
            await streamed(client, **changes)
    assert caught.value.body["type"] == "error"
    assert caught.value.body["request_id"] == caught.value.request_id
    assert server.requests == []


@pytest.mark.parametrize("words", ["\ud83d", "\udc80 after"], ids=["high", "low"])
async def test_a_lone_surrogate_is_rejected(words):
    async with serving(Reply()) as (server, client), httpx2.AsyncClient(trust_env=False) as http:
        headers = {"authorization": f"Bearer {client.api_key}", "anthropic-version": "2026-10-21"}
        body = json.dumps(BASE | {"system": words})
        response = await http.post(f"{server.url}/v1/messages", headers=headers, content=body)
    assert response.status_code == 400
    assert "not valid JSON" in server.rejections[0]


STRING = {"type": "string"}
NULLABLE = {"anyOf": [STRING, {"type": "null"}]}
NODE = {"$ref": "#/$defs/node"}
BAD_REQUESTS = [
    ("colour: Extra", {"colour": "red"}),
    ("temperature", {"temperature": 1}),
    ("top_p", {"top_p": 1}),
    ("tool_choice.type", {"tool_choice": {"type": "any"}}),
    ("tool_choice.type", {"tool_choice": {"type": "tool", "name": "read"}}),
    ("thinking.type", {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ("thinking.type", {"thinking": {"type": "disabled"}}),
    ("effort", {"output_config": {"effort": "extreme"}}),
    *[("max_tokens", {"max_tokens": limit}) for limit in (-1, 0, 128_001, "9", True)],
    ("at least 1", {"messages": []}),
    ("prefill", {"messages": [user(text("Hi")), {"role": "assistant", "content": "{"}]}),
    ("first message", {"messages": [{"role": "system", "content": "Hi"}, user(text("Hi"))]}),
    ("non-empty", {"messages": [user()]}),
    ("non-empty", {"messages": [{"role": "user", "content": ""}]}),
    ("non-whitespace", {"messages": [user(text(""))]}),
    ("non-whitespace", {"system": [text(" \n")]}),
    ("citations", {"messages": [user(text("Hi", citations=None))]}),
    ("parsed_output: Extra", {"messages": [user(text("Hi", parsed_output=1))]}),
    ("cannot be in `user`", {"messages": [user({"type": "thinking", "thinking": "", "signature": "x"})]}),
    ("too long", {"system": "four" * 1_000_001}),
    ("tools.0.name", {"tools": [tool("read file")]}),
    ("unique", {"tools": [tool(), tool()]}),
    ("should be 'object'", {"tools": [tool(input_schema={"type": "array"})]}),
    ("top level", {"tools": [tool(input_schema={"type": "object", "anyOf": []})]}),
    ("additionalProperties", strict(closed(a={"type": "object"}))),
    ("'oneOf'", strict(closed(a={"oneOf": [STRING]}))),
    ("'maxLength'", strict(closed(a={"type": "array", "items": STRING | {"maxLength": 3}}))),
    ("'nullable'", strict(closed(a=STRING | {"nullable": True}))),
    ("must have a type", strict(closed(a={}))),
    ("minItems", strict(closed(a={"type": "array", "minItems": 2}))),
    ("format 'path'", strict(closed(a=STRING | {"format": "path"}))),
    ("lookarounds", strict(closed(a=STRING | {"pattern": "(?!x)"}))),
    ("'enum'", strict(closed(a={"enum": [[1]]}))),
    ("beside annotations", strict(closed(a=STRING | NULLABLE))),
    ("conflict", strict(closed(a={"allOf": [STRING, {"type": "null"}]}))),
    ("recursive", strict(closed(a=NODE) | {"$defs": {"node": closed(next=NODE)}})),
    ("$ref", strict(closed(a={"$ref": "other.json"}))),
    ("strict tools (21)", {"tools": [tool(f"t{n}", strict=True, input_schema=closed()) for n in range(21)]}),
    ("optional parameters (25)", strict(closed(False, **{f"p{n}": STRING for n in range(25)}))),
    ("union types (17)", strict(closed(**{f"p{n}": NULLABLE for n in range(17)}))),
    ("format.schema", {"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}}),
    ("Found 5", {"system": [text("Hi", cache_control=MARK)] * 4, "cache_control": MARK}),
    ("must not come after", {"system": [text("Hi", cache_control=MARK)], "cache_control": HOUR}),
]


async def assert_rejected(server, client, reason, **changes):
    accepted = len(server.requests)
    with pytest.raises(anthropic.BadRequestError) as caught:
        await streamed(client, **changes)
    (message,) = server.rejections
    assert caught.value.body["error"] == {"type": "invalid_request_error", "message": message}
    assert reason in message
    assert len(server.requests) == accepted


@pytest.mark.parametrize(("reason", "changes"), BAD_REQUESTS)
async def test_a_bad_request_is_rejected(reason, changes):
    async with serving(Reply()) as (server, client):
        await assert_rejected(server, client, reason, **changes)


async def test_a_schema_prepared_by_the_sdk_is_accepted():
    class Step(BaseModel):
        command: str
        undo: str | None = None

    class Plan(BaseModel):
        steps: list[Step]
        check: Step

    async with serving(Reply()) as (server, client):
        await streamed(client, **strict(anthropic.transform_schema(Plan)))
    assert server.rejections == []


BOUND = "bound to a different conversation"


@pytest.mark.parametrize(
    ("reason", "edit"),
    [
        (BOUND, lambda body, turns: body.update(system="Investigate. It is 09:00.")),
        (BOUND, lambda body, turns: body.update(tools=[tool("read")])),
        (BOUND, lambda body, turns: body.update(tools=[tool("read", description="New"), tool("answer")])),
        (BOUND, lambda body, turns: turns[2][0].update(content="[trimmed]")),
        (BOUND, lambda body, turns: turns[1][1].update(input={})),
        (BOUND, lambda body, turns: body.update(messages=body["messages"][:1] + body["messages"][3:])),
        ("cannot be modified", lambda body, turns: turns[3][0].update(thinking="Hmm")),
        ("must start with the `thinking`", lambda body, turns: turns[3].pop(0)),
        ("without `tool_result`", lambda body, turns: turns[4].pop()),
        ("must come first", lambda body, turns: turns[4].insert(1, text("Note"))),
        ("unexpected `tool_use_id`", lambda body, turns: turns[4].append(result("toolu_other"))),
        ("single result", lambda body, turns: turns[4].append(turns[4][0])),
        ("ids must be unique", lambda body, turns: turns[3].append(turns[1][1])),
        ("together", lambda body, turns: turns[4][0].update(status="failed", is_error=True)),
        ("cannot be empty", lambda body, turns: turns[4][0].update(content="", is_error=True)),
        ("non-whitespace", lambda body, turns: turns[4][0].update(content=[text("")])),
        ("toolset_name", lambda body, turns: turns[3][1].update(toolset_name=None)),
    ],
)
async def test_a_broken_history_is_rejected(reason, edit):
    async with serving(Reply(READ, READ)) as (server, client):
        body = {"messages": await converse(client, 2)}
        edit(body, [message["content"] for message in body["messages"]])
        await assert_rejected(server, client, reason, **body)


@pytest.mark.parametrize(
    "edit",
    [
        lambda body, turns: body.update(tools=BASE["tools"][::-1]),
        lambda body, turns: body.update(system=[text(BASE["system"], cache_control=MARK)]),
        lambda body, turns: body.update(model="claude-sonnet-5-6", output_config={"effort": "low"}),
        lambda body, turns: body.update(messages=body["messages"][:3]),
        lambda body, turns: turns[2][0].update(content=[text("output 0", cache_control=MARK)]),
    ],
)
async def test_a_history_survives_a_restart_and_changes_that_are_not_edits(edit):
    async with serving(Reply(READ, text="Looking")) as (_, client):
        body = {"messages": await converse(client, 2)}
    edit(body, [message["content"] for message in body["messages"]])
    async with serving(Reply(text="Done")) as (_, client):
        assert (await streamed(client, **body)).stop_reason == "end_turn"


CACHED = {
    "tools": [tool(description=LONG, cache_control=MARK)],
    "system": [text(LONG, cache_control=MARK)],
    "messages": [user(text(LONG))],
    "cache_control": MARK,
}


@pytest.mark.parametrize(
    ("changes", "levels_read"),
    [
        ({}, 3),
        ({"messages": [user(text(LONG), *[text("More")] * 19)]}, 3),
        ({"messages": [user(text(LONG), *[text("More")] * 20)]}, 2),
        ({"messages": [user(text("Other"))]}, 2),
        ({"output_config": {"effort": "low"}}, 2),
        ({"tool_choice": {"type": "none"}}, 2),
        ({"system": [text("Other", cache_control=MARK)]}, 1),
        ({"tools": [tool("other", description=LONG)]}, 0),
        ({"model": "claude-sonnet-5-6"}, 0),
    ],
)
async def test_a_change_invalidates_its_level_and_the_later_ones(changes, levels_read):
    async with serving(Reply()) as (_, client):
        first = (await streamed(client, **CACHED)).usage
        second = (await streamed(client, **CACHED | changes)).usage
    assert (first.input_tokens, first.cache_read_input_tokens, second.input_tokens) == (0, 0, 0)
    assert first.cache_creation_input_tokens == pytest.approx(3 * len(LONG) / 4, rel=0.05)
    assert second.cache_read_input_tokens == pytest.approx(levels_read * len(LONG) / 4, rel=0.05)


@pytest.mark.parametrize("changes", [{"cache_control": MARK}, {"system": LONG}], ids=["short", "unmarked"])
async def test_a_short_or_unmarked_prompt_is_not_cached(changes):
    async with serving(Reply()) as (_, client):
        usages = [(await streamed(client, **changes)).usage for _ in range(2)]
    assert {(each.cache_creation_input_tokens, each.cache_read_input_tokens) for each in usages} == {(0, 0)}


async def test_a_run_of_calls_is_one_position_to_look_back_over():
    async with serving(Reply(*[READ] * 30)) as (server, client):
        await converse(client, 2, system=LONG, cache_control=MARK)
    first, second = server.usage
    assert second["cache_read_input_tokens"] == first["cache_creation_input_tokens"] > 0


async def test_requests_that_start_together_each_write_the_cache():
    together = asyncio.Barrier(2)

    async def respond(request):
        await together.wait()
        return Reply()

    async with serving(respond) as (server, client):
        for _ in range(2):
            await asyncio.gather(streamed(client, **CACHED), streamed(client, **CACHED))
    assert [usage["cache_read_input_tokens"] > 0 for usage in server.usage] == [False, False, True, True]


async def test_max_tokens_0_warms_the_cache():
    async with serving(Reply(text="Hello")) as (_, client):
        assert (await created(client, **CACHED, max_tokens=0)).content == []
        assert (await created(client, **CACHED)).usage.cache_creation_input_tokens == 0


@pytest.mark.parametrize(("mark", "hits"), [(MARK, [False, True, True, False]), (HOUR, [False, True, True, True])])
def test_an_entry_expires_unless_it_is_read(mark, hits):
    now = 0
    cache = PromptCache(lambda: now)
    body = BASE | {"system": LONG, "cache_control": mark}
    for wait, hit in zip([0, 299, 299, 301], hits, strict=True):
        now += wait
        quote = cache.quote(body, lay_out(body))
        cache.store(quote)
        assert (quote.usage["cache_read_input_tokens"] > 0) == hit
