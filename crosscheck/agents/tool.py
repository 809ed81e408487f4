"""A tool that a model can call. pydantic both describes its input and validates it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from crosscheck.agents.transcript import Block
from crosscheck.bot.errors import Refused
from crosscheck.bot.records import faults

Input = TypeVar("Input", bound=BaseModel)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Tool(Generic[Input, Result]):
    name: str
    description: str
    input: type[Input]
    run: Callable[[Input], Awaitable[Result]]
    """May raise a Problem, which the model gets to read."""
    in_words: Callable[[Input], str] = str
    """What a call does, for people who watch."""

    @property
    def definition(self) -> Block:
        return {"name": self.name, "description": self.description, "input_schema": _schema(self.input)}

    def parse(self, arguments: object) -> Input:
        try:
            return self.input.model_validate(arguments)
        except ValidationError as error:
            raise Refused("\n".join(["The input is not valid.", *faults(error)])) from None


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema(schema_generator=_Untitled)
