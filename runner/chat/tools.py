"""The JSON schemas that a request can hold a model to, the tools that it is offered, and its calls of them."""

import json
import re
import secrets
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from runner.errors import first_line

Json = dict[str, Any]
MAX_CHARACTERS = 50_000
MAX_DEPTH = 48  # vLLM takes 64, and the schema of a call adds some
ANY_OBJECT: Json = {"type": "object"}
MAX_TOOLS = 128
_NAME = re.compile(r"[\w.-]{1,128}", re.ASCII)


def whole_characters(text: str) -> str:
    """A client that cuts text in the middle of an emoji sends half a surrogate pair."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def within_limits(value: Json, what: str) -> Json:
    """Returns it with whole characters only. Raises ValueError, for a request's validation."""
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        inner = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        level = [item for item in inner if isinstance(item, dict | list)]
    if level:
        raise ValueError(f"{what} is nested more than {MAX_DEPTH} deep")
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{what} is longer than {MAX_CHARACTERS:,} characters")
    return dict(json.loads(whole_characters(text)))


def why_it_cannot_be_enforced(schema: Json) -> str | None:
    """One of vLLM's grammar libraries passes over keywords that it lacks, so the stricter one is asked first."""
    return _problem_with(json.dumps(schema))


def fits(text: str, schema: Json) -> bool:
    """NaN and Infinity are no JSON, and `int` refuses them."""
    try:
        return bool(_validator(json.dumps(schema)).is_valid(json.loads(text, parse_constant=int)))
    except (ValueError, RecursionError):
        return False


def parameters_of(tool: Json) -> Json:
    return tool["function"].get("parameters") or ANY_OBJECT | {"properties": {}, "additionalProperties": False}


def schema_of_calls(tools: Sequence[Json], count: int) -> Json:
    """A call is `{"name", "arguments"}`, and several are a list. Parameters that cannot be enforced take any object."""
    definitions, calls = {}, []
    for number, tool in enumerate(tools):
        place, parameters = f"#/$defs/tool{number}", parameters_of(tool)
        parameters = ANY_OBJECT if why_it_cannot_be_enforced(parameters) else ANY_OBJECT | parameters
        definitions[f"tool{number}"] = _moved(
            {key: value for key, value in parameters.items() if key not in ("$schema", "$id")}, place
        )
        properties = {"name": {"type": "string", "enum": [tool["function"]["name"]]}, "arguments": {"$ref": place}}
        calls.append(ANY_OBJECT | {"properties": properties, "required": [*properties], "additionalProperties": False})
    call = calls[0] if len(calls) == 1 else {"anyOf": calls}
    several = {"type": "array", "items": call, "minItems": count, "maxItems": count}
    return (call if count == 1 else several) | {"$defs": definitions}


def _moved(schema: Any, place: str) -> Any:
    """Makes its references hold once it lies at this place in another schema."""
    if isinstance(schema, list):
        return [_moved(item, place) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: place + value[1:] if key == "$ref" and isinstance(value, str) else _moved(value, place)
        for key, value in schema.items()
    }


@lru_cache(maxsize=512)
def _problem_with(schema: str) -> str | None:
    from llguidance import LLMatcher  # a command that serves nothing need not load these libraries

    try:
        _validator(schema)
        problem = LLMatcher.validate_grammar(
            LLMatcher.grammar_from_json_schema(schema, overrides={"coerce_one_of": True, "lenient": False})
        )
    except ValueError as error:
        return first_line(error)
    return first_line(ValueError(problem)) if problem else None


@lru_cache(maxsize=512)
def _validator(schema: str) -> Any:
    """It fetches no reference, and matches a pattern in linear time."""
    from jsonschema_rs import RegexOptions, validator_for

    return validator_for(json.loads(schema), validate_formats=True, pattern_options=RegexOptions(), offline=True)


def _new_id() -> str:
    """Mistral's templates take only nine letters or digits."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


class Call(BaseModel):
    """OpenAI's form is taken too, which has the name and the arguments under `function`."""

    model_config = ConfigDict(frozen=True)

    id: Annotated[str, AfterValidator(whole_characters)] = Field(default_factory=_new_id)
    name: Annotated[str, AfterValidator(whole_characters)]
    arguments: str = "{}"
    """A JSON object."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = given | given["function"] if isinstance(given.get("function"), dict) else given
        return {name: value for name, value in fields.items() if value not in (None, "")}

    @field_validator("arguments", mode="before")
    @classmethod
    def _an_object(cls, given: object) -> str:
        try:
            arguments = json.loads(given) if isinstance(given, str) else given
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            raise ValueError("a call's arguments must be a JSON object")
        return whole_characters(json.dumps(arguments, ensure_ascii=False, allow_nan=False))

    def for_openai(self) -> Json:
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": self.arguments}}


def name_of(tool: Json) -> str:
    return str(tool["function"]["name"])


def _functions(tools: tuple[Json, ...]) -> tuple[Json, ...]:
    """Each stays as it was sent, down to the order of its keys, since that is what the model reads."""
    for number, tool in enumerate(tools):
        function = tool.get("function")
        if tool.get("type") != "function" or not isinstance(function, dict):
            raise ValueError(f'tool {number} is not like {{"type": "function", "function": {{"name": ...}}}}')
        if not isinstance(name := function.get("name"), str) or not _NAME.fullmatch(name):
            raise ValueError(f"the name of tool {number} must be 1 to 128 letters, digits, dots, dashes or underscores")
        if not isinstance(function.get("parameters"), dict | None):
            raise ValueError(f"the parameters of {name} must be a JSON schema")
    if len(set(map(name_of, tools))) < len(tools):
        raise ValueError("two tools have the same name")
    return tuple(within_limits(tool, f"the tool {name_of(tool)}") for tool in tools)


Tools = Annotated[tuple[Json, ...], Field(max_length=MAX_TOOLS), AfterValidator(_functions)]

SAMPLE_CALL = Call(id="call00000", name="look_up_rainfall", arguments='{"city": "Oslo"}')


SAMPLE_TOOL: Json = {
    "type": "function",
    "function": {
        "name": SAMPLE_CALL.name,
        "description": "Says how much it has rained.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "Where."}},
            "required": ["city"],
        },
    },
}
