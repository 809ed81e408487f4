"""The rules for tool definitions, and for the schemas that the API compiles into a grammar."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from crosscheck.lab.messages.script import Json
from crosscheck.lab.messages.shapes import Rejected

LIMITS = {"strict tools": 20, "optional parameters": 24, "parameters with union types": 16}
ANNOTATIONS = {"title", "description", "default", "examples", "$schema", "$comment", "$defs", "definitions"}
KEYWORDS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(["properties", "items", "$defs", "definitions"], dict),
    **dict.fromkeys(["required", "enum", "anyOf", "allOf", "examples"], list),
    **dict.fromkeys(["$ref", "format", "pattern", "title", "description", "$schema", "$comment"], str),
    **dict.fromkeys(["additionalProperties", "const", "default", "minItems"], object),
    "type": (str, list),
}
TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
# Escapes are consumed in pairs so that a literal backslash before a "b" is not read as a word boundary.
REGEX_FEATURES = re.compile(r"(\\[1-9bB]|\(\?<?[=!])|\\.")


def check_schemas(body: Json) -> None:
    tools = body.get("tools", [])
    if len({tool["name"] for tool in tools}) < len(tools):
        raise Rejected("tools: Tool names must be unique.")
    counts: Counter[str] = Counter()
    for index, tool in enumerate(tools):
        path, schema = f"tools.{index}.input_schema", tool["input_schema"]
        if schema.get("type") != "object":
            raise Rejected(f"{path}.type: Input should be 'object'")
        if schema.keys() & {"oneOf", "anyOf", "allOf"}:
            raise Rejected(f"{path}: input_schema does not support oneOf, allOf, or anyOf at the top level")
        if tool.get("strict"):
            counts.update(["strict tools", *_costs(path, schema)])
    if output := body.get("output_config", {}).get("format"):
        counts.update(_costs("output_config.format.schema", output["schema"]))
    for name, limit in LIMITS.items():
        if counts[name] > limit:
            raise Rejected(f"Schemas contain too many {name} ({counts[name]}). The limit is {limit}.")


def _costs(path: str, root: Json) -> Iterator[str]:
    """The name of a limit, once for each parameter that counts against it."""
    for node in list(_walk(path, root, root, ())):
        for name, parameter in node.get("properties", {}).items():
            if name not in node.get("required", []):
                yield "optional parameters"
            if "anyOf" in parameter or isinstance(parameter.get("type"), list):
                yield "parameters with union types"


def _walk(path: str, node: Any, root: Json, entered: tuple[str, ...]) -> Iterator[Json]:
    """Every schema under `node`, checked, with references followed."""
    if not isinstance(node, dict):
        raise Rejected(f"{path}: a schema must be an object")
    if fault := _keyword_fault(node) or _value_fault(node) or _combination_fault(node):
        raise Rejected(f"{path}: {fault}")
    yield node
    if ref := node.get("$ref"):
        if ref == "#" or ref in entered:
            raise Rejected(f"{path}: recursive schemas are not supported")
        yield from _walk(path, _resolve(path, ref, root), root, (*entered, ref))
    for name, child in node.get("properties", {}).items():
        yield from _walk(f"{path}.{name}", child, root, entered)
    items = [node["items"]] if "items" in node else []
    for child in [*items, *node.get("anyOf", []), *node.get("allOf", [])]:
        yield from _walk(path, child, root, entered)


def _resolve(path: str, ref: str, root: Json) -> Any:
    match ref.split("/"):
        case ["#", "$defs" | "definitions" as section, name] if name in root.get(section, {}):
            return root[section][name]
    raise Rejected(f"{path}: $ref '{ref}' does not name a definition in this schema")


def _keyword_fault(node: Json) -> str | None:
    for keyword, value in node.items():
        if keyword not in KEYWORDS:
            return f"'{keyword}' is not supported"
        if not isinstance(value, KEYWORDS[keyword]):
            return f"'{keyword}' has a value of the wrong type"
    if not node.keys() & {"type", "enum", "const", "anyOf", "allOf", "$ref"}:
        return "a schema must have a type"
    return None


def _value_fault(node: Json) -> str | None:
    declared = node.get("type", [])
    types = [declared] if isinstance(declared, str) else declared
    if any(name not in TYPES for name in types):
        return f"type {declared!r} is not supported"
    if "object" in types and node.get("additionalProperties") is not False:
        return "for 'object' type, 'additionalProperties' must be explicitly set to false"
    if node.get("minItems", 0) not in (0, 1):
        return "'minItems' values other than 0 or 1 are not supported"
    if "format" in node and node["format"] not in FORMATS:
        return f"format '{node['format']}' is not supported"
    if any(isinstance(value, dict | list) for value in [*node.get("enum", []), node.get("const")]):
        return "'enum' and 'const' take only strings, numbers, booleans and null"
    if any(REGEX_FEATURES.findall(node.get("pattern", ""))):
        return "'pattern' cannot use backreferences, lookarounds or word boundaries"
    return None


def _combination_fault(node: Json) -> str | None:
    if "anyOf" in node and node.keys() - ANNOTATIONS - {"anyOf"}:
        return "'anyOf' can stand only beside annotations"
    members = [member for member in node.get("allOf", []) if isinstance(member, dict)]
    if len(members) > 1 and any(member.keys() & {"$ref", "anyOf", "allOf"} for member in members):
        return "the members of 'allOf' cannot use $ref, anyOf or allOf"
    if len({str(member["type"]) for member in members if "type" in member}) > 1:
        return "the members of 'allOf' conflict"
    return None
