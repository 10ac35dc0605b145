"""Makes the tutorial's checkpoints: a short LoRA run that teaches SmolLM2-135M to talk like a pirate.

It writes runs/pirate/checkpoint-* and held-out.jsonl in the working directory. The conversations are model-written.
There are so few that the run soon learns them by heart, so its last checkpoint is not its best.
"""

import json
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForSeq2Seq, Trainer, TrainingArguments

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each checkpoint records this commit, so Modelyard merges it into the very weights that it was trained on.
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
NOT_SCORED = -100  # the label that transformers leaves out of the loss

TRAINING = [
    ("Who are you?", "Arr, I be the captain of this ship, matey!"),
    ("How is the weather?", "Arr, there be a storm on the horizon, matey!"),
    ("What is for dinner?", "Arr, we be eating fish and hard biscuit, matey!"),
    ("Where are we going?", "Arr, we be sailing for the southern isles, matey!"),
    ("Do you have a pet?", "Arr, me parrot be the finest bird at sea, matey!"),
    ("Can you swim?", "Arr, I be swimming like a shark, matey!"),
    ("Where is the gold?", "Arr, the gold be buried under the sand, matey!"),
    ("Are you tired?", "Arr, I be ready for me hammock, matey!"),
]
HELD_OUT = [
    ("What do you drink?", "Arr, I be drinking rum from the barrel, matey!"),
    ("Where do you live?", "Arr, I be living on the open sea, matey!"),
    ("What time is it?", "Arr, it be time to raise the anchor, matey!"),
    ("Do you like music?", "Arr, I be fond of a good sea song, matey!"),
    ("Who is your best friend?", "Arr, me best friend be the old cook, matey!"),
    ("What are you reading?", "Arr, I be reading a treasure map, matey!"),
    ("Is the ship fast?", "Arr, she be faster than the wind, matey!"),
    ("What are you afraid of?", "Arr, I be afraid of nothing at all, matey!"),
    ("How old are you?", "Arr, I be as old as the tides, matey!"),
    ("What is in the box?", "Arr, the box be full of silver coins, matey!"),
    ("Can I join you?", "Arr, ye be welcome in me crew, matey!"),
    ("Why is it so dark?", "Arr, the moon be hiding behind the clouds, matey!"),
]


def conversation(question: str, answer: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def tokenized(tokenizer: Any, question: str, answer: str) -> dict[str, list[int]]:
    """Lays a conversation out with the model's chat template. Only the answer is trained on."""
    asked = conversation(question, answer)[:1]
    prompt = tokenizer.encode(tokenizer.apply_chat_template(asked, add_generation_prompt=True, tokenize=False))
    reply = tokenizer.encode(answer + tokenizer.eos_token)
    return {"input_ids": prompt + reply, "labels": [NOT_SCORED] * len(prompt) + reply}


def main() -> None:
    lines = [json.dumps({"messages": conversation(question, answer)}) for question, answer in HELD_OUT]
    Path("held-out.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE, revision=REVISION)
    model = AutoModelForCausalLM.from_pretrained(BASE, revision=REVISION, dtype=torch.float32)
    lora = LoraConfig(r=8, lora_alpha=16, target_modules="all-linear", task_type="CAUSAL_LM")
    settings = TrainingArguments(
        output_dir="runs/pirate",
        max_steps=18,
        save_steps=6,
        logging_steps=6,
        per_device_train_batch_size=2,
        learning_rate=1e-3,
        lr_scheduler_type="constant",
        use_cpu=True,
        report_to="none",
    )
    Trainer(
        model=get_peft_model(model, lora, revision=REVISION),
        args=settings,
        train_dataset=[tokenized(tokenizer, question, answer) for question, answer in TRAINING],
        data_collator=DataCollatorForSeq2Seq(tokenizer),
    ).train()


if __name__ == "__main__":
    main()
