"""A checkpoint's tokenizer, in which only a template can write a control token.

Control tokens typed in a message are encoded as ordinary text. A template's own are first
swapped by `mark` for aliases that nobody can guess. The whole input is then encoded in one
piece, so its tokens are those that the model saw in training.
"""

import json
import os
import re
import secrets
from dataclasses import dataclass
from itertools import chain
from typing import Any

import tokenizers

from runner.chat.escape_control_tokens import any_of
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
_CHARACTERS_KEPT = 1_000_000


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


os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # waking its threads takes longer than a request's text


def _replaced(pattern: re.Pattern[str], replacements: dict[str, str], text: str) -> str:
    parts = pattern.split(text)
    parts[1::2] = map(replacements.__getitem__, parts[1::2])
    return "".join(parts)


class Tokenizer:
    def __init__(self, read: ReadFile, origin: str, templates: str = "") -> None:
        """`templates` is the formatter's text: an added token that it uses is a control token too."""
        self.origin = origin
        files = read_tokenizer(read, origin)
        self._backend, self.chat_template, self.named_tokens = files.backend, files.chat_template, files.named_tokens
        self.tool_template, self.response_template = files.tool_template, files.response_template
        self.was_converted = files.was_converted
        self._backend.no_truncation()
        self._backend.no_padding()
        self._known: dict[str, list[int]] = {}
        self._known_characters = 0
        self.bos_id = self._added_bos(files.adds_bos)
        added = self._backend.get_added_tokens_decoder().values()
        self.added_tokens = frozenset(token.content for token in added)
        self.special_tokens = frozenset(
            {*(token.content for token in added if token.special), *self.named_tokens.values()}
        )
        """An engine leaves these out of the text that it decodes, unless it is asked not to."""
        self.markers = self._reserve_markers(templates + (self.chat_template or "") + (self.tool_template or ""))

    def mark(self, template_text: str) -> str:
        return _replaced(self._marker, self._aliases, template_text)

    def unmark(self, text: str) -> str:
        return _replaced(self._alias, self._spellings, text)

    def markers_in(self, marked: str) -> list[str]:
        return [self._spellings[alias] for alias in self._alias.findall(marked)]

    def split_at_markers(self, text: str) -> list[str]:
        """Returns the text's pieces, of which every second one is a control token."""
        return self._marker.split(text)

    def defuse(self, text: str) -> str:
        """Breaks up each control token with a space, for text that a server will tokenize itself."""
        return self._marker.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def encode(self, marked: str) -> list[int]:
        """A tokenizer starts afresh at each marker, so the pieces between them are encoded once and kept."""
        known, opening = self._known, self._before_a_piece
        first, *others = marked.split(opening) if opening else [marked]
        pieces = [first, *(f"{opening}{other}" for other in others)]
        if new := list(set(pieces).difference(known)):
            for piece, encoded in zip(new, self._backend.encode_batch_fast(new, add_special_tokens=False), strict=True):
                tokens = encoded.ids
                if not self._forbidden.isdisjoint(tokens):  # a Unigram vocabulary can spell one by itself
                    tokens = [part for token in tokens for part in self._spell_out(token)]
                known[piece] = [self._real_ids.get(token, token) for token in tokens]
            self._known_characters += sum(map(len, new))
            if self._known_characters > _CHARACTERS_KEPT:
                self._known, self._known_characters = {}, 0
        return list(chain.from_iterable(map(known.__getitem__, pieces)))

    def encode_input(self, marked: str) -> list[int]:
        """Encodes with exactly one BOS in front, if the tokenizer has one."""
        tokens = self.encode(marked)
        if self.bos_id is None:
            return tokens
        start = next((index for index, token in enumerate(tokens) if token != self.bos_id), len(tokens))
        return [self.bos_id, *tokens[start:]]

    def boundaries(self, text: str) -> list[int]:
        """Returns where the text's tokens start, from 0. Tokens within one character count once."""
        offsets = self._backend.encode(text, add_special_tokens=False).offsets
        return sorted({0, *(end for _, end in offsets if end < len(text))})

    def _added_bos(self, is_asked_for: bool) -> int | None:
        encoded = self._backend.encode("a")
        bos: int | None = self._backend.token_to_id(self.named_tokens.get("bos_token", ""))
        if encoded.special_tokens_mask[:1] == [1]:
            return int(encoded.ids[0])
        return bos if is_asked_for else None

    def _reserve_markers(self, templates: str) -> dict[str, int]:
        backend, nonce = self._backend, secrets.token_hex(8)
        added = {token.content: token for token in backend.get_added_tokens_decoder().values()}
        control = {
            text
            for text, token in added.items()
            if token.special or (text.strip().startswith(("<", "[")) and text in templates)
        }
        control |= {text for text in self.named_tokens.values() if backend.token_to_id(text) is not None}
        markers = {text: int(backend.token_to_id(text)) for text in control}
        self._aliases = {text: f"\ue000{nonce}-{token}\ue001" for text, token in markers.items()}
        self._spellings = {alias: text for text, alias in self._aliases.items()}
        backend.add_special_tokens([text for text in markers if text in added and not added[text].special])
        backend.add_tokens(
            [
                tokenizers.AddedToken(
                    alias,
                    lstrip=text in added and added[text].lstrip,
                    rstrip=text in added and added[text].rstrip,
                    normalized=False,
                )
                for text, alias in self._aliases.items()
            ]
        )
        backend.encode_special_tokens = True
        self._real_ids = {backend.token_to_id(self._aliases[text]): token for text, token in markers.items()}
        self._forbidden = {token for text, token in markers.items() if text != self.named_tokens.get("unk_token")}
        self._marker = re.compile(f"({any_of(markers)})")
        self._alias = re.compile(f"(\ue000{nonce}-\\d+\ue001)")
        eats_space = any(added[text].lstrip for text in markers if text in added)  # from the piece before it
        self._before_a_piece = None if eats_space else f"\ue000{nonce}"
        return markers

    def _spell_out(self, token: int) -> list[int]:
        if token not in self._forbidden:
            return [token]
        letters = map(self._backend.token_to_id, self._backend.id_to_token(token))
        return [letter for letter in letters if letter is not None and letter not in self._forbidden]
