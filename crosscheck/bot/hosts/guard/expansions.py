"""The two expansions that need no shell: the home folder at the start of a word, and simple braces."""

import math
import re
from itertools import pairwise, product

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.words import HOME

MAX_ALTERNATIVES = 64

_HOME = re.compile(r'\A(?:~(?=/|\Z)|(?P<quote>"?)\$(?:HOME|\{HOME\})(?="?(?:\'?/|\Z)))')
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_BRACES = re.compile(r"(?<!\$)\{(?:[^{}]*,[^{}]*|(?P<first>0|[1-9][0-9]{0,3})\.\.(?P<last>0|[1-9][0-9]{0,3}))\}")


def expanded(token: str) -> list[str]:
    """The words that a written word stands for, with their quotes still on."""
    token = _HOME.sub(rf"\g<quote>{HOME}", token)
    bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), token)
    if re.search(r"[{}]", _BRACES.sub("", bare)):
        return [token]
    choices, position = [], 0
    for braces in _BRACES.finditer(bare):
        choices += [[token[position : braces.start()]], _alternatives(token, braces)]
        position = braces.end()
    if math.prod(map(len, choices)) > MAX_ALTERNATIVES:
        raise Refused(f"`{token}` stands for more than {MAX_ALTERNATIVES} words. Use a glob.")
    words = ("".join(parts) for parts in product(*choices, [token[position:]]))
    return [word for word in words if word.replace("\\\n", "")]


def _alternatives(token: str, braces: re.Match[str]) -> list[str]:
    if braces["first"]:
        first, last = int(braces["first"]), int(braces["last"])
        step = 1 if first <= last else -1
        return [str(number) for number in range(first, last + step, step)]
    edges = [braces.start() + edge.start() for edge in re.finditer(r"[{,}]", braces[0])]
    return [token[start + 1 : end] for start, end in pairwise(edges)]
