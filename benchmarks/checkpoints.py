"""A Mistral-shaped bfloat16 checkpoint of any size, with normally distributed weights."""

import json
from pathlib import Path

import torch
import transformers

from runner.checkpoint.checkpoint import INDEX, SINGLE_SHARD
from runner.checkpoint.tensors import encode_header
from runner.formats.tensor import Tensor
from testbed import tiny

_SHAPE = {"hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 16, "vocab_size": 32768}
_LAYER_GB, _EMBEDDINGS_GB = 0.1216, 0.268


def write_checkpoint(folder: Path, gigabytes: float, shards: int) -> Path:
    layers = -int(-(gigabytes - _EMBEDDINGS_GB) // _LAYER_GB)
    config = tiny.config("mistral", num_hidden_layers=layers, num_key_value_heads=4, **_SHAPE)
    config.architectures, config.dtype = ["MistralForCausalLM"], "bfloat16"
    config.save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    with torch.device("meta"):
        weights = transformers.AutoModelForCausalLM.from_config(config).state_dict()
    tensors = [Tensor(name, "BF16", tuple(weight.shape)) for name, weight in weights.items()]
    torch.manual_seed(0)
    noise = (torch.randn(2**26 + len(tensors)) * 0.02).bfloat16().view(torch.int16).numpy()
    placed: dict[str, str] = {}
    for shard in range(shards):
        name = SINGLE_SHARD if shards == 1 else f"model-{shard + 1:05}-of-{shards:05}.safetensors"
        own = tensors[shard * len(tensors) // shards : (shard + 1) * len(tensors) // shards]
        with (folder / name).open("wb") as file:
            file.write(encode_header(own))
            for tensor in own:
                file.write(noise[len(placed) :][: tensor.nbytes // 2].data)
                placed[tensor.name] = name
    if shards > 1:
        (folder / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": placed}))
    size = sum(tensor.nbytes for tensor in tensors)
    print(f"a checkpoint of {size / 1e9:.2f} GB in {shards} file{'s' * (shards > 1)}", flush=True)
    return folder
