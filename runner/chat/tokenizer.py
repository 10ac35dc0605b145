"""A checkpoint's tokenizer, in which only a template can write a control token.

Control tokens typed in a message are encoded as ordinary text. A template's own are first
swapped by `mark` for aliases that nobody can guess. The whole input is then encoded in one
piece, so its tokens are those that the model saw in training.
"""

import os
import re
import secrets
from itertools import chain

import tokenizers

from runner.chat.escape_control_tokens import any_of
from runner.chat.tokenizer_files import read_tokenizer
from runner.checkpoint.companions import ReadFile

_CHARACTERS_KEPT = 1_000_000

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # waking its threads takes longer than a request's text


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
        return self._marker.sub(lambda match: self._aliases[match[0]], template_text)

    def unmark(self, text: str) -> str:
        return self._alias.sub(lambda match: self._spellings[match[0]], text)

    def markers_in(self, marked: str) -> list[str]:
        return [self._spellings[alias] for alias in self._alias.findall(marked)]

    def split_at_markers(self, text: str) -> list[str]:
        """Returns the text's pieces, of which every second one is a control token."""
        return re.split(f"({self._marker.pattern})", text)

    def defuse(self, text: str) -> str:
        """Breaks up each control token with a space, for text that a server will tokenize itself."""
        return self._marker.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def encode(self, marked: str) -> list[int]:
        """A tokenizer starts afresh at each marker, so the pieces between them are encoded once and kept."""
        pieces, known = self._piece.split(marked), self._known
        if new := list({piece for piece in pieces if piece not in known}):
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
        self._marker = re.compile(any_of(markers))
        self._alias = re.compile(f"\ue000{nonce}-\\d+\ue001")
        eats_space = any(added[text].lstrip for text in markers if text in added)  # from the piece before it
        self._piece = re.compile("(?!)" if eats_space else f"(?=\ue000{nonce})")
        return markers

    def _spell_out(self, token: int) -> list[int]:
        if token not in self._forbidden:
            return [token]
        letters = map(self._backend.token_to_id, self._backend.id_to_token(token))
        return [letter for letter in letters if letter is not None and letter not in self._forbidden]
