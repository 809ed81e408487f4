import asyncio
import re

import pytest

from crosscheck.bot.answers import Quote
from crosscheck.bot.bulk import Bulk
from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.host import Output
from crosscheck.bot.sessions import evidence

LINES = [f"Step <{number}> of the long log" for number in range(1, 50_001)]
TEXT = "\n".join(LINES) + "\n"
BULK = Bulk.of(TEXT)
SEAM = BULK.parts[0].breaks


def output(content):
    return Output("gpu1", "cat log", content, 0, "exit 0")


def numbered(first, last):
    return "".join(f"{number}: {LINES[number - 1]}\n" for number in range(first, last + 1))


@pytest.fixture
async def name(session):
    return await evidence.keep(session, output(BULK))


async def test_parts_make_one_text(session, name):
    quote = Quote(evidence=name, text=f"{LINES[SEAM - 1]}\n{LINES[SEAM]}")

    assert await evidence.body(session, name) == TEXT
    assert await evidence.find(session, quote) == quote


async def test_paging(session, name):
    across = await evidence.page(session, name, SEAM - 1, 4)
    too_many = await evidence.page(session, name, 0, 10**9)

    assert across == f"{numbered(SEAM - 1, SEAM + 2)}[There is more. Go on from line {SEAM + 3}.]"
    assert too_many.startswith(numbered(1, int(re.search(r"from line (\d+)", too_many)[1]) - 1) + "[")
    assert len(too_many) < 12_100
    assert await evidence.page(session, name, 50_000, 5) == f"{numbered(50_000, 50_000)}[E1 ends at line 50000.]"
    assert await evidence.page(session, name, 60_000, 5) == "[E1 ends at line 50000.]"


@pytest.mark.parametrize("line", [3, SEAM, SEAM + 1, 49_998])
async def test_a_search_shows_the_lines_around_a_match(session, name, line):
    found = await evidence.search(session, name, f"sTEP <{line}>", context=2)

    assert found == f"{numbered(line - 2, line + 2)}[Matching lines: 1.]"


async def test_a_search_is_literal_and_bounded(session, name):
    many = await evidence.search(session, name, "log")
    long = await evidence.keep(session, output(f"{'x' * 90_000} needle {'x' * 90_000}"))

    assert await evidence.search(session, name, "l.g") == "[Matching lines: 0.]"
    assert re.search(r"lines: 50,000.*left out, up to line 50000", many)
    assert len(many) < 12_200
    assert "x needle x" in await evidence.search(session, long, "needle")


async def test_unknown_and_expired_evidence(session, storage, name):
    await storage.redis.delete(session.key(session.state.evidence[name].key))

    with pytest.raises(Refused, match="no evidence E9"):
        await evidence.page(session, "E9", 1, 1)
    with pytest.raises(Refused, match="E1 has expired"):
        await evidence.search(session, name, "log")
    assert await evidence.body(session, name) is None
    assert await evidence.find(session, Quote(evidence=name, text="exit 0")) is None


async def test_large_outputs_leave_room_for_small_ones(session, monkeypatch):
    monkeypatch.setattr(evidence, "SESSION_LIMIT", 2 * 2**20 + sum(len(part.packed) for part in BULK.parts))

    assert await asyncio.gather(*(evidence.keep(session, output(BULK)) for _ in range(2))) == ["E1", None]
    assert await evidence.keep(session, output("small")) == "E2"


KEYS = [f'"setting_{number}"' for number in range(3000)]
WIDE = "first\n{" + ",".join(f'{key}:"vvvvvvvvvv"' for key in KEYS) + "}\nlast\n"


async def pages(session, name, line):
    shown = [await evidence.page(session, name, line, 400)]
    while more := re.search(r"Go on from line (\d+)", shown[-1]):
        shown.append(await evidence.page(session, name, int(more[1]), 400))
    assert max(map(len, shown)) < 12_100
    return "".join(shown)


async def test_paging_reaches_all_of_a_long_line(session):
    shown = await pages(session, await evidence.keep(session, output(WIDE)), 1)

    assert re.findall(r"setting_\d+", shown) == [key.strip('"') for key in KEYS]
    assert shown.endswith("3: last\n[E1 ends at line 3.]")


async def test_a_search_reaches_every_hit_on_a_long_line(session):
    name = await evidence.keep(session, output(WIDE))

    few, many = [await evidence.search(session, name, text) for text in ('99"', "SETTING_")]
    rest = await pages(session, name, int(re.search(r"page from line (\d+)", many)[1]))

    assert all(key in few for key in KEYS[99:2000:100])
    assert len(many) < 12_200
    assert set(re.findall(r"setting_\d+", many + rest)) >= {key.strip('"') for key in KEYS}
