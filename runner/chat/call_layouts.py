"""How families of models write their calls, as response templates for transformers' parser.

A model's layout is the one that reads back a call which its own chat template has written.
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from runner.chat.escape_control_tokens import any_of
from runner.chat.formatter import InputFormatter
from runner.chat.reply_form import ReplyForm
from runner.chat.tools import SAMPLE_CALL, SAMPLE_TOOL, Call, Json, fits, name_of, parameters_of

os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # the light install lacks torch on purpose

_CALL_ENDS = ("<|call|>", "<|eom_id|>", "<|observation|>")
_KEYS_OF_A_CALL = {"id", "type", "function", "name", "arguments", "parameters"}
_AS_PYTHON_PRINTS = {"True": "true", "False": "false", "None": "null"}
_NAME = r"(?P<name>[\w.-]+)"
_NAMED = {"repeats": True, "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}}}
_JSON = {"content": "json", "content_args": {"allow_non_json": True}, "repeats": True}
_BROKEN = "unreadable_call"  # where two fields open alike, the parser takes the first by name


@dataclass(frozen=True)
class CallLayout:
    fields: Json
    has_types: bool = True
    """Otherwise every argument is written as text, and gets its type from the tool's schema."""
    ends: tuple[str, ...] = ()
    """These tokens end a turn that makes a call."""


def _among_words(marker: str, call: Json, has_types: bool = True) -> CallLayout:
    """What follows a `marker` that opens no sound call is read too, since it may be a broken one."""
    broken: Json = {"open_pattern": f"(?P<marker>{re.escape(marker)})", "close_pattern": f"(?={re.escape(marker)})"}
    broken |= {"content_args": {"strip": False}, "transform": {"marker": "{marker}", "text": "{content}"}}
    return CallLayout({"content": {}, "tool_calls": call, _BROKEN: broken}, has_types)


def _in_tags(opening: str, closing: str, argument: str) -> CallLayout:
    call = {"open_pattern": opening, "close_pattern": closing, "content": "xml-inline"}
    return _among_words("<tool_call>", _NAMED | call | {"content_args": {"tag_pattern": argument}}, has_types=False)


_HERMES = _among_words("<tool_call>", _JSON | {"open_pattern": r"<tool_call>\s*(?=\{)", "close": "</tool_call>"})
_LLAMA_3_NAME = rf'\{{\s*(?:"type":\s*"function",\s*)?"name":\s*"{_NAME}",\s*"(?:parameters|arguments)":'
_LLAMA_3_CALL = {
    # It has no marker of its own, so JSON among other words is no call.
    "open_pattern": r"(?:\A\s*\[?|<\|python_tag\|>|(?<=\}[\s;,]*))\s*" + _LLAMA_3_NAME,
    "close_pattern": rf"\}}(?:[\s;\]]*\Z|[\s;,]*(?={_LLAMA_3_NAME}))",
}
_LLAMA_3 = _among_words("<|python_tag|>", _NAMED | _JSON | _LLAMA_3_CALL)
_MISTRAL_CALL = {
    "open_pattern": rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w*)?(?:\[ARGS\])?\s*(?=\{{)",
    "close_pattern": r"(?=\[TOOL_CALLS\])",
}
_MISTRAL = _among_words("[TOOL_CALLS]", _NAMED | _JSON | _MISTRAL_CALL)
_MISTRAL_WITH_A_LIST = _among_words("[TOOL_CALLS]", _JSON | {"open_pattern": r"\[TOOL_CALLS\]\s*(?=\[)"})
_GPT_OSS_CALL = {"open_pattern": rf"to=(?:functions\.)?{_NAME}[^{{]*?<\|message\|>", "close": "<|end|>"}
_GPT_OSS_WORDS = r"<\|channel\|>(?:final|commentary)(?: ?<\|constrain\|>\w+)?<\|message\|>"
_GPT_OSS = CallLayout(
    {
        "thinking": {"open": "<|channel|>analysis<|message|>", "close": "<|end|>"},
        "content": {"open_pattern": _GPT_OSS_WORDS, "close": "<|end|>"},
        "tool_calls": _NAMED | _JSON | _GPT_OSS_CALL,
    }
)
_QWEN_CODER = _in_tags(
    rf"(?:<tool_call>\s*)?<function={_NAME}>(?=\s*(?:<parameter=|</function>))",
    r"</function>\s*(?:</tool_call>|(?=<function=)|\Z)",
    r"<parameter=(?P<key>[^>]+)>\n?(?P<value>.*?)\n?(?:</parameter>|(?=<parameter=)|\Z)",
)
_GLM = _in_tags(
    rf"<tool_call>{_NAME}(?=\s*(?:<arg_key>|</tool_call>))",
    r"</tool_call>\s*(?:(?=<tool_call>)|\Z)",
    r"<arg_key>(?P<key>[^<]+)</arg_key>\s*<arg_value>(?P<value>.*?)(?:</arg_value>|\n?(?=<arg_key>|\Z))",
)
_KNOWN = (_HERMES, _MISTRAL, _MISTRAL_WITH_A_LIST, _GPT_OSS, _QWEN_CODER, _GLM, _LLAMA_3)


def call_layout(formatter: InputFormatter) -> CallLayout | None:
    """Returns None for a model that cannot call tools. The first use imports transformers, which takes a second."""
    written, tokenizer = formatter.sample_call(), formatter.tokenizer
    if written is None:
        return None
    ends = tuple(end for end in _CALL_ENDS if end in tokenizer.markers)
    call_start = max(written.find(SAMPLE_CALL.name), 0)
    for end in (*ends, *formatter.reply_form.turn_ends):
        written = written[:call_start] + written[call_start:].partition(end)[0]
    own = tokenizer.response_template
    its_own = [CallLayout(own["fields"], has_types=False)] if isinstance(own, dict) and "fields" in own else []
    for layout in (*_KNOWN, *its_own):
        with suppress(ValueError, TypeError):  # the checkpoint's own may be malformed
            reader = CallReader(layout, ReplyForm(()), [SAMPLE_TOOL])
            reader.add(written, last=True)
            if [call.model_copy(update={"id": SAMPLE_CALL.id}) for call in reader.calls] == [SAMPLE_CALL]:
                return replace(layout, ends=ends)
    return None


class CallReader:
    """Takes what a model writes, less the token that ends its turn, and tells its words from its calls."""

    def __init__(self, layout: CallLayout, form: ReplyForm, tools: Sequence[Json]) -> None:
        from transformers.utils.chat_parsing import ResponseParser

        kinds = [kind for kind in form.reasoning if not kind.message_end]
        reasoning = {
            kind.opener: {"open_pattern": rf"\A\s*{re.escape(kind.opener)}", "close": kind.closer} for kind in kinds
        }
        template = {"start_anchor": "\0", "fields": layout.fields | reasoning}
        self._parser = ResponseParser(template, prefix="")
        self._types_from = {} if layout.has_types else {name_of(tool): parameters_of(tool) for tool in tools}
        self.calls: list[Call] = []
        self.broken: list[str | None] = []
        """The model began these calls, and they cannot be read. Each is its tool's name, if that much can be."""
        self._meant = re.compile(rf"""(?:\A\W*|["'=])({any_of(list(map(name_of, tools)))})(?![\w-])""")
        if form.opened:
            self.add(form.opened.opener)

    @property
    def begun(self) -> bool:
        return bool(self.calls or self.broken)

    def add(self, piece: str, last: bool = False) -> str:
        """Returns the words that are now known to come before any call, and to be no part of the reasoning."""
        words = ""
        try:
            events = [*self._parser.feed(piece), *(self._parser.finalize()[1] if last else ())]
        except (ValueError, LookupError, RecursionError):  # a checkpoint's own layout may take only sound JSON
            events = []
            self.broken.append(None)
        for event in events:
            match event:
                case {"field": "content", "type": "region_chunk", "text": text}:
                    words += "" if self.begun else text
                case {"field": "tool_calls", "type": "region_close", "value": value}:
                    for written in value if isinstance(value, list) else [value]:
                        self._take_a_call(written)
                case {"type": "region_close", "value": {"marker": marker, "text": text}}:
                    if text.strip() and not self._was_meant_as_a_call(text) and not self.begun:
                        words += marker + text
        return words

    def _take_a_call(self, written: Any) -> None:
        try:
            call = as_a_call(written)
        except ValueError:
            if not self._was_meant_as_a_call(written if isinstance(written, str) else json.dumps(written)):
                self.broken.append(None)
        else:
            self.calls.append(_typed(call, self._types_from[call.name]) if call.name in self._types_from else call)

    def _was_meant_as_a_call(self, text: str) -> bool:
        """It was if a tool's name opens it, or stands in it as a value. That tool is noted."""
        meant = self._meant.search(text)
        self.broken += [meant[1]] if meant else []
        return meant is not None


def as_a_call(written: Any) -> Call:
    """An id that a model made up may be one that the conversation has already."""
    if not isinstance(written, dict) or not written.keys() <= _KEYS_OF_A_CALL:
        raise ValueError("a call is a JSON object with a name and arguments")
    return Call.model_validate({"arguments": written.get("parameters")} | written | {"id": None})


def _typed(call: Call, parameters: Json) -> Call:
    """An argument is what its text means as JSON, if its schema takes that, and otherwise the text itself."""
    definitions = {key: parameters[key] for key in ("$defs", "definitions") if key in parameters}
    properties = parameters["properties"] if isinstance(parameters.get("properties"), dict) else {}

    def typed(name: str, text: object) -> object:
        if not isinstance(text, str) or not isinstance(properties.get(name), dict):
            return text
        as_json = _AS_PYTHON_PRINTS.get(text.strip(), text.strip())
        return json.loads(as_json) if as_json[:1] != '"' and fits(as_json, definitions | properties[name]) else text

    arguments = {name: typed(name, text) for name, text in json.loads(call.arguments).items()}
    return call.model_copy(update={"arguments": json.dumps(arguments, ensure_ascii=False)})
