"""Tiny models with random weights, built with no network."""

import random
from functools import cache
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from load_tests.role_play import conversation

SPECIAL = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SIZES = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
}


@cache
def tokenizer() -> Any:
    """Byte-level BPE that adds a BOS, with words from the load tests' conversations."""
    turns = conversation(random.Random(0), 5000)["chat_history"]
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=640, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator([turn["message"] for turn in turns], trainer)
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A </s> $B", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", chat_template=CHAT_TEMPLATE
    )


def config(model_type: str, **settings: Any) -> Any:
    ids = {"vocab_size": len(tokenizer()), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    return transformers.AutoConfig.for_model(model_type, **{**SIZES, **ids, "tie_word_embeddings": False, **settings})


def chat_model(
    folder: Path,
    model_type: str = "llama",
    dtype: str = "bfloat16",
    seed: int = 0,
    shard_size: str = "1GB",
    **settings: Any,
) -> Path:
    """It answers in random words, which is enough to pass a stress round."""
    torch.manual_seed(seed)
    model = transformers.AutoModelForCausalLM.from_config(config(model_type, **settings))
    if not model.config.tie_word_embeddings:
        # Ends and single bytes are never among the likeliest, so no draw stops early or splits a character.
        model.get_output_embeddings().weight.data[: len(SPECIAL) + 256] = 0
        model.generation_config.update(do_sample=True, top_k=40)
    return save(model, folder, dtype, shard_size)


def reward_model(folder: Path, model_type: str = "llama", **settings: Any) -> Path:
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config(model_type, num_labels=1, **settings))
    return save(model, folder)


def entailment_model(folder: Path) -> Path:
    torch.manual_seed(0)
    labels = dict(enumerate(["contradiction", "neutral", "entailment"]))
    settings = config("llama", id2label=labels, label2id={label: number for number, label in labels.items()})
    return save(transformers.AutoModelForSequenceClassification.from_config(settings), folder)


def save(model: Any, folder: Path, dtype: str = "bfloat16", shard_size: str = "1GB") -> Path:
    transformers.logging.disable_progress_bar()
    model.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size=shard_size)
    tokenizer().save_pretrained(folder)
    return folder


def adapter(base: Path, folder: Path, seed: int, **settings: Any) -> Path:
    """A LoRA that changes every log-probability by far more than rounding does."""
    import peft

    torch.manual_seed(seed)
    model = transformers.AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32)
    usual = {"r": 8, "lora_alpha": 16, "target_modules": "all-linear", "init_lora_weights": False}
    peft.get_peft_model(model, peft.LoraConfig(**usual | settings)).save_pretrained(folder)
    return folder
