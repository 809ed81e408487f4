import asyncio
from contextlib import aclosing

import pytest

from crosscheck.bot.fleet import Fleet
from crosscheck.bot.services.metrics import Gauges, gauges, parse
from crosscheck.lab.practice_host import practice_host


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'vllm:num_requests_waiting{engine="0",model_name="a} 9"} 3.0\nvllm:num_requests_waiting{engine="1"} 4.0\n'
            'vllm:num_requests_waiting_by_reason{reason="capacity"} 7.0\n'
            'vllm:kv_cache_usage_perc{engine="0"} 0.25\nvllm:kv_cache_usage_perc{engine="1"} 0.5\n'
            'vllm:generation_tokens_total{engine="0"} 1.5e+06\nvllm:num_requests_running NaN\n',
            Gauges(7, None, 0.5, 1_500_000),
        ),
        ("# HELP llamacpp:requests_deferred 5\nllamacpp:requests_processing 0\n", Gauges(None, 0, None, None)),
        ("process_open_fds 12.0\n", None),
        ("<html>", None),
    ],
)
def test_gauges_are_read_by_name_and_added_over_ranks(text, expected):
    assert parse(text) == expected


async def test_a_server_without_metrics_has_no_gauges(fleet):
    assert await gauges(await fleet.instance("kimi")) is None


async def test_requests_queue_past_the_limit(tmp_path):
    flags = ["--model-path m", "--enable-metrics", "--max-running-requests 8"]
    async with practice_host(tmp_path, flags) as host, aclosing(Fleet(host.config)) as fleet:
        instance, body = await fleet.instance("kimi"), {"messages": []}
        (host.folder / "stall").touch()
        replies = asyncio.gather(*(instance.request("/v1/chat/completions", body, timeout=30) for _ in range(100)))
        async with asyncio.timeout(20):
            while await gauges(instance) != Gauges(92, 8, 0.5, 0):
                pass
        (host.folder / "stall").unlink()

        assert {reply.status for reply in await replies} == {200}
        assert await gauges(instance) == Gauges(0, 0, 0, 1600)
