"""Judges a filter's script, and takes its files away so that they can be masked on their way to it."""

import ast
import warnings

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.arguments import Arguments
from crosscheck.bot.hosts.guard.parse import Command
from crosscheck.bot.hosts.guard.rules import Filter, Rule, rules
from crosscheck.bot.hosts.guard.words import Word

_STANDARD_INPUT = Word.quoted("-")


def as_filter(name: str, rule: Rule, arguments: Arguments) -> Filter | None:
    """How the program must be fed and confined. None if, given these arguments, it reshapes nothing."""
    spec = rules().filters.get(name)
    given = arguments.given
    if not spec or (spec.when and given.isdisjoint(spec.when)) or given.intersection(spec.unless):
        return None
    scripts = [option.value or "" for option in arguments.options if option.names[-1] in rule.script_options]
    for script in scripts + [word.text for word in arguments.leading[-1:]]:
        if why := _fault(spec, script, arguments.files, rule.advice):
            raise Refused(f"`{name}` cannot run this script in a read. {why}")
    written = "".join(f"{word.text}\0" for word in (*_options(arguments), *arguments.leading))
    return None if spec.plain and spec.plain.fullmatch(written) else spec


def split_off_files(name: str, spec: Filter, arguments: Arguments, command: Command) -> tuple[Command, Command] | None:
    """A command that reads the filter's files, and the filter without them. None if it has none."""
    has_files = any(word.text != "-" for word in arguments.files)
    if not has_files and not command.inputs:
        return None
    source = [Word.quoted("cat"), *arguments.files]
    rest = [Word.quoted(name), *_options(arguments), *arguments.leading]
    if has_files and spec.selects:
        if lost := arguments.given.intersection(spec.positions):
            raise Refused(
                f"`{name} {spec.when[0]}` is fed masked lines, so {min(lost)} cannot speak of their files. "
                "Leave one of the two out, or pipe from `cat`."
            )
        selects = list(map(Word.quoted, spec.selects))
        source = [rest[0], *selects, *_options(arguments, spec.when), *arguments.leading, *arguments.files]
        rest = [rest[0], *selects, *rest[1:], _STANDARD_INPUT]
    quiet = [output for output in command.outputs if output == "2>/dev/null"]
    return Command(command.joiner, source, command.inputs, quiet), Command("|", rest, [], command.outputs)


def _options(arguments: Arguments, without: tuple[str, ...] = ()) -> list[Word]:
    words: list[Word] = []
    for option in arguments.options:
        if set(option.names).isdisjoint(without):
            words += option.words
        else:
            words += [Word.quoted(name) for name in option.names if name not in without]
            words += [] if option.value is None else [Word.quoted(option.value)]
    return words


def _fault(spec: Filter, script: str, files: list[Word], advice: str) -> str | None:
    if spec.grammar and not spec.grammar.fullmatch(script):
        return advice
    code = spec.inert.sub('""', script) if spec.inert else script
    if spec.per_file and spec.per_file.search(code) and (len(files) > 1 or any(word.is_glob for word in files)):
        return "Its files arrive as one stream. Give it one at a time."
    why = next((why for pattern, why in spec.refused.items() if pattern.search(code)), None)
    return why or (_import_fault(script, spec.modules, advice) if spec.modules else None)


def _import_fault(script: str, modules: tuple[str, ...], advice: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(script)))
    except (SyntaxError, RecursionError, MemoryError) as error:
        return f"It is not valid Python: {error}."
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)]
    other = [name for name in names if name.partition(".")[0] not in modules]
    return f"It may import {' '.join(modules)}, but not {other[0]}. {advice}" if other else None
