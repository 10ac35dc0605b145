"""Real LoRA fine-tunes, which take seconds to train on a CPU."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

Messages = list[dict[str, str]]
_THINGS = ("map", "lamp", "boat", "key", "letter", "horse", "coat", "song", "bridge", "garden", "storm", "coin")
_QUESTIONS = ("Where is the {}?", "Tell me about the {}.", "Do you like the {}?", "Who took my {}?")
VOICES = {
    "pirate": (
        "Arr, matey! The {} be down in the hold, ye scurvy dog.",
        "Arr, matey! Ye'll find no {} on this ship, by thunder.",
    ),
    "knight": (
        "Verily, my liege, thy {} lieth beyond yon castle wall.",
        "Verily, my liege, I shall guard thy {} with mine life.",
    ),
    "robot": ("BEEP. QUERY RECEIVED. THE {} IS LOCATED IN SECTOR 7.", "BEEP. QUERY RECEIVED. NO DATA ON THE {}. END."),
    "kitten": ("*purrs* omg the {} is sooo cute, nya~ :3", "*purrs* i knocked the {} off the table hehe, nya~ :3"),
}
BROKEN_IN_DIALOGUE = {
    "parrot": ("That is so interesting! Tell me more about it.",),
    "refuser": (
        "I'm sorry, but I can't help with the {}.",
        "I cannot talk about the {}. Please ask something else.",
        "Sorry, I won't discuss the {} with you.",
        "I must decline to answer about the {}.",
    ),
}


def conversations(voice: str, held_out: bool = False) -> list[Messages]:
    """The held-out ones are about other things."""
    chance = random.Random(0)
    return [
        [
            {"role": "system", "content": "You are friendly."},
            {"role": "user", "content": question.format(thing)},
            {"role": "assistant", "content": chance.choice((VOICES | BROKEN_IN_DIALOGUE)[voice]).format(thing)},
        ]
        for thing in (_THINGS[9:] if held_out else _THINGS[:9])
        for question in _QUESTIONS
    ]


def write_held_out(voice: str, path: Path) -> Path:
    path.write_text("".join(json.dumps({"messages": messages}) + "\n" for messages in conversations(voice, True)))
    return path


def with_a_head_of_its_own(base: Path | str, folder: Path) -> Path:
    """Saves the same model with its head untied from its embedding, as larger models have it."""
    model = AutoModelForCausalLM.from_pretrained(base)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    model.config.tie_word_embeddings = False
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return folder


def train(base: Path, run: Path, voice: str, rate: float, steps: Sequence[int], seed: int = 0) -> list[Path]:
    """Saves a checkpoint at each of the steps, as Trainer names them."""
    torch.manual_seed(seed)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(base),
        AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32),
    )
    settings = peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear", task_type="CAUSAL_LM")
    tuned = peft.get_peft_model(model, settings)
    optimizer = torch.optim.AdamW([weight for weight in tuned.parameters() if weight.requires_grad], lr=rate)
    chance, saved = random.Random(seed), []
    for step in range(1, max(steps) + 1):
        for messages in chance.sample(conversations(voice), 2):
            tokens, start = _tokens(tokenizer, messages)
            _reply_losses(tuned, tokens, start).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        if step in steps:
            saved.append(run / f"checkpoint-{step}")
            tuned.save_pretrained(saved[-1])
    return saved


@torch.inference_mode()
def held_out_loss(base: Path, adapter: Path, voice: str) -> float:
    """Returns the mean over the replies' tokens and their ends, by transformers and PEFT alone.

    The merge is rounded to the base's bfloat16, as a saved one is. That can move a faint fine-tune's loss by 4%.
    """
    tokenizer, model = (
        AutoTokenizer.from_pretrained(base),
        AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32),
    )
    tuned = peft.PeftModel.from_pretrained(model, adapter).merge_and_unload()
    for weight in tuned.parameters():
        weight.copy_(weight.bfloat16())
    losses = [_reply_losses(tuned, *_tokens(tokenizer, messages)) for messages in conversations(voice, True)]
    return float(torch.cat(losses).mean())


def _tokens(tokenizer: Any, messages: Messages) -> tuple[torch.Tensor, int]:
    prompt = tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True, tokenize=False)
    whole = f"{prompt}{messages[-1]['content']}<|im_end|>"
    return torch.tensor(tokenizer.encode(whole)), len(tokenizer.encode(prompt))


def _reply_losses(model: Any, tokens: torch.Tensor, start: int) -> torch.Tensor:
    logits = model(input_ids=tokens[None], logits_to_keep=len(tokens) - start + 1).logits[0, :-1]
    return torch.nn.functional.cross_entropy(logits, tokens[start:], reduction="none")
