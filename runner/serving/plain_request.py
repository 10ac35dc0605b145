"""What a request for words alone may say besides its conversation. The chat route and battles read it."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from runner.chat.conversation import Text

Limit = Annotated[int, Field(ge=1)] | None


class PlainRequest(BaseModel):
    """A body in OpenAI's form has these keys. A chat request gives them in the query."""

    model: Text | None = None
    user: Text | int | None = None
    safety_identifier: Text | None = None
    prompt_cache_key: Text | None = None
    max_tokens: Limit = None
    max_completion_tokens: Limit = None
    tools: Any = None
    response_format: Any = None

    @property
    def sender(self) -> str | None:
        return str(self.user) if self.user is not None else self.safety_identifier or self.prompt_cache_key

    @property
    def limit(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens


async def _read(
    request: Request, user: str | None = None, max_tokens: Annotated[int | None, Query(ge=1)] = None
) -> PlainRequest:
    body = await request.json() if "json" in request.headers.get("content-type", "") and await request.body() else {}
    in_the_query = {"user": user or None, "max_completion_tokens": max_tokens}
    try:
        asked = PlainRequest.model_validate(body if isinstance(body, dict) else {})
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None
    if asked.tools or asked.response_format not in (None, {}, {"type": "text"}):
        raise HTTPException(422, "This route gives words alone. Ask /v1/chat/completions for calls or JSON.")
    return asked.model_copy(update={name: value for name, value in in_the_query.items() if value})


Asked = Annotated[PlainRequest, Depends(_read)]
