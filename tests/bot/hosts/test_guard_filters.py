"""What filters are fed, on the practice host. The secret has no telling shape, so only its flag marks it."""

import pytest

from crosscheck.bot.hosts.guard import judge

SECRET = "dummy7value9here"


@pytest.mark.parametrize(
    "command",
    [
        *("cat -v cmdline", "cat -A cmdline", "tail -c 25 cmdline", "cat cmdline | head -c 33 | tail -c 16"),
        *(rf"tr '\0' '\n' < cmdline | {rest}" for rest in ("sort", "tail -3")),
        *("sort compose.yml", "uniq -c compose.yml", "cat -n compose.yml", "tail -c 30 compose.yml"),
    ],
)
async def test_reshaping_does_not_defeat_masking(host, fleet, command):
    (host.folder / "cmdline").write_text(f"serve\0--api-key\0{SECRET}\0--port\0")
    (host.folder / "compose.yml").write_text(f"command:\n  - --api-key\n  - {SECRET}\n  - --port\n")

    output = await fleet.read("gpu1", command)

    assert (output.status, "value9" in output.text, "ed]" in output.text) == (0, False, True)


@pytest.mark.parametrize("command", ["tac a", "paste -sd, a", "strings a", "nl a", "ps | column"])
def test_what_reorders_or_splits_lines_is_a_filter(command):
    assert judge(command).programs[-1].filter


@pytest.mark.parametrize(("command", "cuts"), [("ps | grep a | tail -n 3", 0), ("ps | sort | uniq -c | sort -n", 1)])
def test_a_pipeline_is_cut_no_more_than_it_must_be(command, cuts):
    assert sum(bool(program.filter) for program in judge(command).programs) == cuts


async def test_the_ends_of_a_file_too_large_to_feed_are_read(host, fleet):
    lines = b"a line of a long log\n" * 60_000
    with (host.folder / "log").open("wb") as log:
        log.write(b"first\n" + lines)
        log.seek(2**30)
        log.write(lines + b"last\n")

    assert (await fleet.read("gpu1", "head -c 6 log; tail -c 5 log")).text == "first\nlast\n"


async def test_files_with_no_final_newline_stay_apart(host, fleet):
    for name in "ab":
        (host.folder / name).write_text(name)

    assert (await fleet.read("gpu1", "cut -c1-5 a b; sort -r [ab]")).text == "a\nb\nb\na\n"
