import pytest

from crosscheck.bot.errors import Refused
from crosscheck.bot.shell import literal, parse


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("--port=8000", "--port=8000"),
        ("8000", "8000"),
        ("''", ""),
        ('" "', " "),
        (r"a\ b", "a b"),
        ("""--name='a $b'"c"d""", "--name=a $bcd"),
        (r'"\$a \"b\" \n \\"', r'$a "b" \n ' + "\\"),
        ('"a\\\nb"', "ab"),
        ('"a\nb"', "a\nb"),
        ('"end$"', "end$"),
        ("*.log", "*.log"),
        ("'é'", "é"),
        ("'{a,b}'", "{a,b}"),
        ("$A", None),
        ('"a${B}"', None),
        ("a$(b)", None),
        ('"`a`"', None),
        ("$((1))", None),
        ("<(a)", None),
        ("$'a'", None),
        ("~/models", None),
        ("a{b,c}", None),
    ],
)
def test_literal(written: str, value: str | None) -> None:
    _, word = parse(f"serve {written}".encode()).children[0].children
    assert literal(word) == value


def test_a_syntax_error_names_its_line() -> None:
    with pytest.raises(Refused, match="line 2"):
        parse(b"serve\nserve 'open\n")
