"""Shell syntax. This is the only module that knows which parser is used."""

import re
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from crosscheck.bot.errors import Refused

__all__ = ["Node", "Piece", "literal", "parse", "pieces", "source_of"]

_BASH = Language(tree_sitter_bash.language())

_WORD_NODES = frozenset({"word", "number", "string", "raw_string", "concatenation", "command_name"})

# The parser finds where a word starts and ends. It drops characters inside one, so those are read here.
_PIECE = re.compile(
    r"""
      '(?P<single>[^']*)'
    | "(?P<double>(?:[^"\\$`]|\\.|\$(?=[ \t\n"|)/.,:^]))*)"
    | \\(?P<escaped>.)
    | (?P<bare>[^'"\\$`\ \t\n|&;<>()]+|\$\Z)
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_TILDE_OR_BRACES = re.compile(r"\A~|\{.*(,|\.\.).*\}", re.DOTALL)


class Piece(NamedTuple):
    """A run of a word's characters, after quote removal."""

    text: str
    quoted: bool


def parse(source: bytes) -> Node:
    """The root of the syntax tree."""
    root = Parser(_BASH).parse(source).root_node
    if not root.has_error:
        return root
    fault = root
    while inner := [child for child in fault.children if child.has_error]:
        fault = inner[0]
    line = source.count(b"\n", 0, fault.start_byte) + 1
    raise Refused(f"There is a shell syntax error on line {line}. Check the quotes, brackets and operators.")


def source_of(node: Node) -> str:
    """The node as it was written. Bytes that are not UTF-8 survive as surrogates."""
    return (node.text or b"").decode(errors="surrogateescape")


def literal(node: Node) -> str | None:
    """A word's value after quote removal, or None if it holds an expansion or a substitution.

    A leading `~` and bash's `{a,b}` count as expansions. Glob characters are kept as they are.
    """
    found = pieces(source_of(node)) if node.type in _WORD_NODES else None
    return None if found is None else "".join(piece.text for piece in found)


def pieces(word: str) -> list[Piece] | None:
    """The quoted and unquoted runs of one written word, or None if it is not one literal word."""
    found = []
    position = 0
    while position < len(word):
        match = _PIECE.match(word, position)
        if match is None:
            return None
        position = match.end()
        if match["double"] is not None:
            found.append(Piece(_ESCAPE_IN_DOUBLE_QUOTES.sub(r"\1", match["double"]), quoted=True))
        elif match["escaped"] != "\n":
            found.append(Piece(match["single"] or match["escaped"] or match["bare"] or "", not match["bare"]))
    unquoted = "".join("_" if piece.quoted else piece.text for piece in found)
    return None if _TILDE_OR_BRACES.search(unquoted) else found
