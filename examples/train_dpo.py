"""Takes a few steps of DPO on pairs.jsonl, and saves a LoRA adapter of SmolLM2-135M in runs/dpo."""

import torch
from datasets import load_dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import DPOConfig, DPOTrainer

BASE, REVISION = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"

if __name__ == "__main__":
    trainer = DPOTrainer(
        AutoModelForCausalLM.from_pretrained(BASE, revision=REVISION, dtype=torch.float32),
        args=DPOConfig(
            output_dir="runs/dpo",
            max_steps=4,
            per_device_train_batch_size=2,
            learning_rate=5e-4,
            logging_steps=1,
            save_strategy="no",
            use_cpu=True,
            bf16=False,
            report_to="none",
        ),
        train_dataset=load_dataset("json", data_files="pairs.jsonl", split="train"),
        processing_class=AutoTokenizer.from_pretrained(BASE, revision=REVISION),
        peft_config=LoraConfig(r=8, target_modules="all-linear", task_type="CAUSAL_LM", revision=REVISION),
    )
    trainer.train()
    trainer.save_model()
