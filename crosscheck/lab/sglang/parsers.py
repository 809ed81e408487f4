"""Parsers lift a model's special tokens out of its text. Without one, the text is returned as it is."""

import re

TOOL_CALL_PARSERS = {
    "hermes": r'<tool_call>\{"name": "(?P<name>\w+)", "arguments": (?P<arguments>.*?)\}</tool_call>',
    "kimi_k2": r"<\|tool_call_begin\|>functions\.(?P<name>[\w-]+):\d+[^{]*(?P<arguments>.*?)<\|tool_call_end\|>",
    "llama3": r'<\|python_tag\|>\{"name": "(?P<name>\w+)", "parameters": (?P<arguments>.*)\}',
}

REASONING_PARSERS = {
    "kimi": r"◁think▷(.*?)◁/think▷",
    "kimi_k2": r"<think>(.*?)</think>",
    "mistral": r"\[THINK\](.*?)\[/THINK\]",
}


def split_reasoning(text: str, parser: str | None) -> tuple[str | None, str]:
    match = re.match(REASONING_PARSERS[parser], text) if parser else None
    return (match[1], text[match.end() :]) if match else (None, text)


def split_tool_calls(text: str, parser: str | None) -> tuple[list[dict[str, str]], str]:
    calls = list(re.finditer(TOOL_CALL_PARSERS[parser], text)) if parser else []
    if not calls:
        return [], text
    return [call.groupdict() for call in calls], text[: calls[0].start()].removesuffix("<|tool_calls_section_begin|>")
