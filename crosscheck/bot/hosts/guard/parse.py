"""Shell text to a flat list of commands. Syntax that does not fit that list is refused."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from crosscheck.bot import shell
from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.expansions import expanded
from crosscheck.bot.hosts.guard.words import Word

MAX_WORDS = 4_000

_TWO_STEPS = "Run the inner command first, then use its output in another read."
_PLAIN = "Write plain commands joined by |, &&, || or ;."
_WRITE_IT_OUT = "Write the value out (`printenv NAME` shows one), or put the text in single quotes."
_CONSTRUCTS = {
    "command_substitution": ("Command substitution", _TWO_STEPS),
    "process_substitution": ("Process substitution", _TWO_STEPS),
    "simple_expansion": ("A variable", _WRITE_IT_OUT),
    "expansion": ("A variable", _WRITE_IT_OUT),
    "arithmetic_expansion": ("Arithmetic", _WRITE_IT_OUT),
    "heredoc_redirect": ("A here-document", "Pipe from `echo`."),
    "herestring_redirect": ("A here-string", "Pipe from `echo`."),
    "subshell": ("A subshell", _PLAIN),
    "compound_statement": ("A group", _PLAIN),
    "function_definition": ("A function", _PLAIN),
    "if_statement": ("A conditional", _PLAIN),
    "case_statement": ("A conditional", _PLAIN),
    "for_statement": ("A loop", "Give one program several files, or a glob."),
    "while_statement": ("A loop", "Give one program several files, or a glob."),
    "&": ("A background job", _PLAIN),
}

# The tree is not trusted with boundaries: it joins the lines of "a | b | c\nd 2>&1", and drops "\ ".
_TOKEN = re.compile(
    r"""
      (?P<blank>[ \t]+|\\\n|\#[^\n]*)
    | (?P<redirect>(?:[0-9]*|&)[<>][<>&|]*)
    | (?P<joiner>&&|\|\||[|;\n])
    | (?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\\ \t\n|&;<>()])+)
    | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_OUTPUTS = {
    ("2>&", "1"): "2>&1",
    ("2>", "/dev/null"): "2>/dev/null",
    (">", "/dev/null"): ">/dev/null",
    ("1>", "/dev/null"): ">/dev/null",
    ("&>", "/dev/null"): ">/dev/null 2>&1",
}


@dataclass
class Command:
    joiner: str
    """What ties it to the command before: `|`, `&&`, `||` or `;`, which the first command has too."""
    words: list[Word] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def silencers(self) -> list[str]:
        """The redirections that also apply to a command that does a part of this one's work."""
        return [output for output in self.outputs if output == "2>/dev/null"]


def commands(text: str) -> list[Command]:
    if _UNPRINTABLE.search(text):
        raise Refused("The command holds a control character or a broken one. Write it as plain text.")
    _refuse_constructs(shell.parse(text.encode()))
    found = [Command(";")]
    tokens = _tokens(text)
    for kind, token in tokens:
        if kind == "redirect":
            _redirect(found[-1], token, _target(*next(tokens, ("other", token))))
        elif kind != "joiner":
            found[-1].words += [_word(kind, each) for each in expanded(token)]
        elif found[-1].words:
            found.append(Command(token.replace("\n", ";")))
        elif token != "\n" or found[-1].inputs or found[-1].outputs:
            raise Refused(f"A program is missing. {_PLAIN}")
    if found[-1] == Command(";"):
        found.pop()
    if not found or not found[-1].words:
        raise Refused(f"A program is missing. {_PLAIN}")
    if sum(len(command.words) for command in found) > MAX_WORDS:
        raise Refused(f"The command has over {MAX_WORDS} words. Split it into several reads.")
    return found


def _refuse_constructs(root: shell.Node) -> None:
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.type in _CONSTRUCTS and shell.source_of(node).strip() not in ("$HOME", "${HOME}"):
            construct, remedy = _CONSTRUCTS[node.type]
            raise Refused(f"{construct} is not allowed in a read. {remedy}")
        nodes.extend(reversed(node.children))


def _tokens(text: str) -> Iterator[tuple[str | None, str]]:
    return ((match.lastgroup, match[0]) for match in _TOKEN.finditer(text) if match.lastgroup != "blank")


def _word(kind: str | None, token: str) -> Word:
    if kind != "word":
        raise Refused(f"`{token}` is not allowed there. {_PLAIN}")
    pieces = shell.pieces(token)
    if pieces is None:
        raise Refused(
            f"`{token}` holds an expansion that a read cannot make. Only a leading `~/` or `$HOME/`, `{{a,b}}` and "
            "`{0..7}` work. Write paths in full, and put other text in single quotes."
        )
    return Word(tuple(pieces))


def _target(kind: str | None, token: str) -> Word:
    words = expanded(token)
    if len(words) != 1:
        raise Refused(f"A redirect takes one file, and `{token}` is not one. Pipe from `cat`.")
    return _word(kind, words[0])


def _redirect(command: Command, operator: str, target: Word) -> None:
    if operator in ("<", "0<"):
        if target.is_glob:
            raise Refused("`<` takes one file, not a glob. Pipe from `cat`.")
        command.inputs.append(target)
    elif output := _OUTPUTS.get((operator, target.text)):
        command.outputs.append(output)
    else:
        raise Refused(
            f"The redirect `{operator}{target.text}` is not allowed: output comes back to you. "
            "Use only `< FILE`, `2>&1`, `2>/dev/null` or `>/dev/null`."
        )
