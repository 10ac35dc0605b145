"""Reads a checkpoint's tokenizer from whichever files it is kept in, as transformers would."""

import json
from dataclasses import dataclass
from typing import Any

import tokenizers

from runner.checkpoint.companions import ReadFile, chat_template, named_tokens, tool_template
from runner.errors import InputError, first_line
from runner.runtime.install import NeedsFullInstall, is_full_install

_VOCABULARY_FILES = ("tokenizer.json", "tokenizer.model", "tekken.json", "vocab.json", "merges.txt", "vocab.txt")
_SETTINGS_FILES = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")

# Mistral keeps its layout in a Python library, so a checkpoint with tekken.json alone has no template.
_MISTRAL_TEMPLATE = """{{ bos_token }}
{%- set persona = messages[0].content if messages[0].role == 'system' else '' %}
{%- set last_asked = (messages | selectattr('role', 'equalto', 'user') | list)[-1] %}
{%- if persona and HAS_A_SYSTEM_MARKER %}[SYSTEM_PROMPT]{{ persona }}[/SYSTEM_PROMPT]{% endif %}
{%- for message in messages %}
    {%- if message.role == 'assistant' %}{{ message.content.rstrip(' ') + eos_token }}
    {%- elif message.role == 'user' %}
        {%- set with_the_persona = persona and not HAS_A_SYSTEM_MARKER and message is sameas last_asked %}
        {{- '[INST]' + (persona + '\\n\\n' if with_the_persona else '') + message.content + '[/INST]' }}
    {%- endif %}
{%- endfor %}"""


@dataclass(frozen=True)
class TokenizerFiles:
    backend: Any
    named_tokens: dict[str, str]
    chat_template: str | None
    adds_bos: bool
    """Whether the settings ask for a BOS. The back end may add one by itself too."""
    tool_template: str | None
    response_template: Any
    """This tells transformers how to parse a reply, if the checkpoint has one."""
    was_converted: bool = False
    """That takes transformers."""


def read_tokenizer(read: ReadFile, origin: str) -> TokenizerFiles:
    try:
        return _read_files(read, origin)
    except (InputError, NeedsFullInstall):
        raise
    except Exception as error:  # tokenizers raises a bare Exception
        raise InputError(
            f"Cannot read the tokenizer of {origin}: {first_line(error)}.", "Save the tokenizer again."
        ) from None


def _read_files(read: ReadFile, origin: str) -> TokenizerFiles:
    settings = json.loads(read("tokenizer_config.json") or "{}")
    the_map = json.loads(read("special_tokens_map.json") or "{}")
    in_the_map = named_tokens(the_map)
    # In transformers the map overrules the settings, unless they are new enough to list their added tokens.
    is_newer = "added_tokens_decoder" in settings
    names = in_the_map | named_tokens(settings) if is_newer else named_tokens(settings) | in_the_map
    template, adds_bos = chat_template(read), bool(settings.get("add_bos_token"))
    for_tools = tool_template(read), settings.get("response_template")
    if data := read("tokenizer.json"):
        backend = tokenizers.Tokenizer.from_buffer(data)
        added = json.loads(read("added_tokens.json") or "{}")
        declared = [
            *names.values(),
            *_listed_tokens(settings),
            *([] if is_newer else [*_listed_tokens(the_map), *added]),
        ]
        if None not in map(backend.token_to_id, declared) and not _depends_on_its_class(
            backend, settings, names, template
        ):
            return TokenizerFiles(backend, names, template, adds_bos, *for_tools)
    elif data := read("tekken.json"):
        version = int(json.loads(data)["config"]["version"].removeprefix("v"))
        template, adds_bos = template or _MISTRAL_TEMPLATE.replace("HAS_A_SYSTEM_MARKER", str(version >= 7)), True
    converted = _converted(read, origin)
    names = named_tokens(converted.special_tokens_map) | names
    return TokenizerFiles(converted.backend_tokenizer, names, template, adds_bos, *for_tools, was_converted=True)


def _listed_tokens(settings: dict[str, Any]) -> list[str]:
    """A trainer may list its new tokens in the settings, beside a tokenizer.json that it did not save again."""
    listed = [
        *(settings.get("added_tokens_decoder") or {}).values(),
        *(settings.get("additional_special_tokens") or ()),
    ]
    if isinstance(extra := settings.get("extra_special_tokens"), list):
        listed += extra
    return [token["content"] if isinstance(token, dict) else token for token in listed]


def _depends_on_its_class(backend: Any, settings: dict[str, Any], names: dict[str, str], template: str | None) -> bool:
    """A class has default tokens. Llama's also drops the space that Llama 2's file puts after each control token."""
    named = str(settings.get("tokenizer_class") or "")
    unset = [name for name in ("bos_token", "eos_token") if name not in names and name not in settings]
    needs_a_default = bool(named) and any(name in (template or "") for name in unset)
    return needs_a_default or (named.startswith("Llama") and "Prepend" in repr(backend.normalizer))


def _converted(read: ReadFile, origin: str) -> Any:
    files = {name: data for name in _VOCABULARY_FILES if (data := read(name))}
    if not files:
        raise InputError(
            f"{origin} has no tokenizer.",
            "Save the tokenizer beside the weights, as tokenizer.json, tokenizer.model or tekken.json.",
        )
    if not is_full_install():
        raise NeedsFullInstall.since(f"The tokenizer of {origin} has to be converted by transformers")
    files |= {name: data for name in _SETTINGS_FILES if (data := read(name))}
    from runner.checkpoint.auto_tokenizer import tokenizer_from_files  # transformers is slow to import

    return tokenizer_from_files(files)
