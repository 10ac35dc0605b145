"""python benchmarks/peers.py ROUTE SOURCE TARGET: the libraries, called as their own docs call them."""

import sys


def oneshot(source: str, target: str, scheme: str = "FP8_DYNAMIC") -> None:
    import llmcompressor
    from llmcompressor.modifiers.quantization import QuantizationModifier
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(source, dtype="auto")
    recipe = QuantizationModifier(targets="Linear", scheme=scheme, ignore=["lm_head"])
    llmcompressor.oneshot(model=model, recipe=recipe)
    model.save_pretrained(target)


def model_free_ptq(source: str, target: str, scheme: str = "FP8_DYNAMIC") -> None:
    import llmcompressor

    ignore = ["lm_head", "model.embed_tokens"]
    llmcompressor.model_free_ptq(source, target, scheme, ignore=ignore, max_workers=2, device="cpu")


def auto_round(source: str, target: str) -> None:
    from auto_round import AutoRound

    rounder = AutoRound(source, scheme="W4A16", iters=0, disable_opt_rtn=True, enable_torch_compile=False)
    rounder.quantize_and_save(target, format="llm_compressor")


if __name__ == "__main__":
    {"oneshot": oneshot, "model_free_ptq": model_free_ptq, "auto-round": auto_round}[sys.argv[1]](*sys.argv[2:])
