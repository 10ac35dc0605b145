"""Runs the prompt once, then steps all candidates together.

For the families in `_SHARING`, every candidate attends to the one copy of the prompt's keys and
values. That copy stays as it is, so the next prompt can go on from it. Any other model gets a copy of the prompt's
cache for each candidate.
"""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, DynamicCache
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_SHARING = ("llama", "mistral", "qwen2", "qwen3")
_ATTENTION = "modelyard_shared_prompt"


@dataclass(frozen=True)
class PromptCache:
    tokens: list[int]
    cache: Any

    def cut_to_the_start_of(self, prompt: list[int]) -> int:
        """Returns the number of tokens that stay. The prompt's last is always left to be read, for its logits."""
        pairs = list(zip(self.tokens, prompt[:-1], strict=False))
        kept = next((place for place, (own, other) in enumerate(pairs) if own != other), len(pairs))
        self.cache.crop(kept - len(self.tokens))
        return kept


class Batch:
    def __init__(
        self, model: Any, prompt: list[int], longest: int, keep_all_logits: bool, earlier: PromptCache | None
    ) -> None:
        """It uses up `earlier`."""
        self._model, self._position = model, len(prompt)
        window = getattr(model.config, "sliding_window", None)
        self._shares = model.config.model_type in _SHARING and (window is None or longest < window)
        if self._shares:
            model.set_attn_implementation(_ATTENTION)
        self.cached = earlier.cut_to_the_start_of(prompt) if earlier and self._shares and not keep_all_logits else 0
        output = model(
            torch.tensor([prompt[self.cached :]]),
            use_cache=True,
            logits_to_keep=0 if keep_all_logits else 1,
            **({"past_key_values": earlier.cache} if earlier and self.cached else {}),
        )
        self.read = PromptCache(prompt, output.past_key_values) if self._shares else None
        self.prompt_logits: torch.Tensor = output.logits[0]
        self._prompt_cache = output.past_key_values
        self._cache = DynamicCache() if self._shares else self._prompt_cache
        self._rows = 1
        self.logits: torch.Tensor = output.logits[:, -1]

    def step(self, rows: list[int], tokens: torch.Tensor) -> None:
        """Row i continues the earlier row `rows[i]` with `tokens[i]`."""
        if rows != list(range(self._rows)):
            self._cache.reorder_cache(torch.tensor(rows))
        options = {}
        if self._shares:
            positions = torch.full((len(rows), 1), self._position)
            options = {"position_ids": positions, "prompt_cache": self._prompt_cache}
        output = self._model(tokens[:, None], past_key_values=self._cache, use_cache=True, **options)
        self.logits, self._rows, self._position = output.logits[:, -1], len(rows), self._position + 1


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    prompt_cache: Any = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if prompt_cache is None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)  # type: ignore[no-any-return]
    prompt = prompt_cache.layers[module.layer_idx]
    rows, heads, _, width = query.shape
    kv_heads, length = key.shape[1], prompt.keys.shape[2]
    grouped = query.reshape(rows, kv_heads, -1, width) * options["scaling"]
    # All candidates' queries for a head meet the prompt in one matrix product.
    on_prompt = torch.einsum("rhgd,htd->rhgt", grouped, prompt.keys[0])
    weights = torch.cat([on_prompt, grouped @ key.transpose(2, 3)], dim=-1).softmax(dim=-1)
    mixed = torch.einsum("rhgt,htd->rhgd", weights[..., :length], prompt.values[0])
    return (mixed + weights[..., length:] @ value).reshape(rows, 1, heads, width), None


AttentionInterface.register(_ATTENTION, _attend)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
