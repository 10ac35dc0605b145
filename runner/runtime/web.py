"""What the gateway and the engine share as HTTP servers."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError

from runner.errors import HUNG_UP, place_of

T = TypeVar("T")


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Awaits `work`, and cancels it if the client hangs up first. The body must have been read."""
    task = asyncio.ensure_future(work)
    hang_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise HTTPException(HUNG_UP, "The client closed the connection.")
        return task.result()
    finally:
        task.cancel()
        hang_up.cancel()


def describe_invalid(error: RequestValidationError) -> str:
    problem = error.errors()[0]
    return f"{place_of(problem['loc'][1:]) or 'body'}: {problem['msg']}"
