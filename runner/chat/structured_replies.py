"""Replies that a program reads: calls of tools, and JSON.

A model that is offered tools first writes freely, in its own layout. Whatever has to fit a schema, and does not yet,
is then written under that schema's grammar.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from runner.chat.call_layouts import CallLayout, CallReader, as_a_call
from runner.chat.completions import Trimmer, join, token_logprobs
from runner.chat.engine_client import EngineClient
from runner.chat.formatter import InputFormatter
from runner.chat.reply import Answer, Deadline, ReplyOptions
from runner.chat.reply_errors import BadEngineRequest, ReplyError
from runner.chat.reply_form import ReplyForm
from runner.chat.tools import Call, Json, fits, name_of, parameters_of, schema_of_calls, why_it_cannot_be_enforced
from runner.config.served import Generation

_VERBATIM = ReplyForm(reasoning=())
_LONGEST_PREAMBLE = 200
"""Characters. A model that has to call a tool, and says more than this first, is not about to."""


@dataclass(frozen=True)
class Draft:
    answer: Answer
    request: Json
    options: ReplyOptions
    generation: Generation
    """This has the request's and the checkpoint's values where the submission left them open."""
    formatter: InputFormatter
    form: ReplyForm
    context: int
    engine: EngineClient
    deadline: Deadline
    routing_key: str

    def choices(self, changes: Json, stream: bool) -> AsyncGenerator[Json, None]:
        return self.engine.choices(
            "/v1/completions", self.request | changes, stream, self.deadline, self.answer, self.routing_key
        )


def check_schemas(tools: Sequence[Json], schema: Json | None) -> None:
    promised = [("tools", f"The strict tool {name_of(tool)}", parameters_of(tool)) for tool in tools if _strict(tool)]
    for param, what, its_schema in [*promised, *([("response_format", "The schema", schema)] if schema else [])]:
        if reason := why_it_cannot_be_enforced(its_schema):
            raise ReplyError(422, f"{what} cannot be enforced: {reason}.", "Correct or remove that part.", param=param)


async def structured_reply(draft: Draft, tools: Sequence[Json], layout: CallLayout | None) -> AsyncGenerator[str, None]:
    """Fills in the draft's answer, and yields its text if that is streamed."""
    answer, options = draft.answer, draft.options
    if layout:
        reader = CallReader(layout, draft.form, tools)
        async with aclosing(_freely(draft, layout, reader)) as pieces:
            async for piece in pieces:
                yield piece
        if options.must_call or reader.begun:
            await _settle_the_calls(draft, tools, reader)
            return
        if options.schema is None:
            return
        if not answer.ran_out and await asyncio.to_thread(fits, answer.text, options.schema):
            if options.stream:
                yield answer.text
            return
    assert options.schema
    async with aclosing(_under_a_grammar(draft, options.schema, options.stream, "response_format")) as pieces:
        async for piece in pieces:
            yield piece


async def _freely(draft: Draft, layout: CallLayout, reader: CallReader) -> AsyncGenerator[str, None]:
    """Stopping words end the words alone, since a call has line breaks too."""
    answer, options, tokenizer = draft.answer, draft.options, draft.formatter.tokenizer
    form = replace(draft.form, special_tokens=tokenizer.special_tokens)
    words_form = _VERBATIM if options.schema else replace(form, opened=None)
    stopping_words = () if options.schema else draft.generation.stopping_words
    trimmer, whole = Trimmer(stopping_words, words_form), Json()
    streams = options.stream and not (options.schema or options.must_call)  # or the words may yet be thrown away
    ends = (*form.final_turn_ends, *layout.ends)
    request = {
        "stop": [end for end in ends if end not in tokenizer.markers],
        "stop_token_ids": [tokenizer.markers[end] for end in ends if end in tokenizer.markers],
        "include_stop_str_in_output": False,
        "skip_special_tokens": False,
    }
    async with aclosing(draft.choices(request, stream=True)) as choices:
        async for choice in choices:
            join(whole, choice)
            if (piece := trimmer.add(reader.add(choice["text"]))) and streams:
                yield piece
            if trimmer.stopped and any(stop in trimmer.written for stop in options.stop):
                answer.may_be_empty = True
                break
            if options.must_call and len(trimmer.written) > _LONGEST_PREAMBLE:
                break
    if (piece := trimmer.add(reader.add("", last=True), last=True)) and streams:
        yield piece
    answer.text = trimmer.given if streams else words_form.read(trimmer.written, stopping_words).text
    answer.ran_out = whole.get("finish_reason") == "length" and bool(reader.begun or not trimmer.stopped)
    if options.logprobs is not None:
        answer.logprobs = token_logprobs(whole, form.read(whole["text"], stopping_words), options.logprobs)


async def _settle_the_calls(draft: Draft, tools: Sequence[Json], reader: CallReader) -> None:
    """The model's own calls stand if they can be read and keep what was promised. Otherwise they are written again."""
    answer, options = draft.answer, draft.options
    words = "" if options.schema or options.must_call else answer.text
    calls = [call for call in reader.calls if call.name in (options.must_call or [call.name])]
    calls = calls if options.several_calls else calls[:1]
    if answer.ran_out and not options.must_call:  # its last call may be cut short and still be read
        calls = []
    elif None in reader.broken and not options.must_call:
        raise ReplyError(502, "The model wrote a call that cannot be read, and names none of the tools.", "Ask again.")
    elif answer.ran_out or reader.broken or not calls or not await asyncio.to_thread(_fit, calls, tools, options):
        allowed = {name_of(tool): tool for tool in tools if name_of(tool) in (options.must_call or [name_of(tool)])}
        names = [name for name in (*(call.name for call in calls), *reader.broken) if name and name in allowed]
        meant = [allowed[name] for name in dict.fromkeys(names or allowed)]
        count = max(len(names), 1) if options.several_calls else 1
        async for _ in _under_a_grammar(draft, await asyncio.to_thread(schema_of_calls, meant, count), False, "tools"):
            pass
        written = [] if answer.ran_out else json.loads(answer.text)
        calls = list(map(as_a_call, written if isinstance(written, list) else [written]))
    answer.text, answer.calls, answer.logprobs, answer.may_be_empty = words, calls, None, True
    if words and options.logprobs is not None:
        options.not_applied.add("logprobs")


async def _under_a_grammar(draft: Draft, schema: Json, stream: bool, param: str) -> AsyncGenerator[str, None]:
    """A grammar holds from the first token, so the model is given no room to reason."""
    answer, markers = draft.answer, draft.formatter.tokenizer.markers
    prompt = [*draft.request["prompt"], *draft.formatter.lead_tokens(answer.model_input)]
    request = {
        "prompt": prompt,
        "max_tokens": min(draft.request["max_tokens"], draft.context - len(prompt)),
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        "stop": [],
        "stop_token_ids": [markers[end] for end in draft.form.final_turn_ends if end in markers],
        "include_stop_str_in_output": False,
        "skip_special_tokens": True,
    }
    trimmer, whole = Trimmer((), _VERBATIM), Json()
    try:
        async with aclosing(draft.choices(request, stream)) as choices:
            async for choice in choices:
                join(whole, choice)
                if stream and (piece := trimmer.add(choice["text"])):
                    yield piece
    except BadEngineRequest as rejected:
        raise rejected.as_the_clients_fault(param) from None
    reading = _VERBATIM.read(whole["text"], ())
    answer.text, answer.ran_out = reading.text, whole.get("finish_reason") == "length"
    if draft.options.logprobs is not None:
        answer.logprobs = token_logprobs(whole, reading, draft.options.logprobs)
    if not answer.ran_out and not await asyncio.to_thread(fits, answer.text, schema):
        raise ReplyError(
            502, "The engine wrote JSON that does not fit the schema.", "Ask again, or simplify the schema."
        )


def _strict(tool: Json) -> bool:
    return tool["function"].get("strict") is True


def _fit(calls: Sequence[Call], tools: Sequence[Json], options: ReplyOptions) -> bool:
    """A forced call is held to its tool as a strict one is."""
    schemas = {name_of(tool): parameters_of(tool) for tool in tools if _strict(tool) or options.must_call}
    return all(
        fits(call.arguments, schemas[call.name]) or why_it_cannot_be_enforced(schemas[call.name])
        for call in calls
        if call.name in schemas
    )
