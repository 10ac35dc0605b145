"""The small real chat model that tests and benchmarks use.

It is pinned to one commit, since they hold its replies and its perplexity against known values.
"""

from pathlib import Path

from huggingface_hub import snapshot_download

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMIT = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
# The overrides that run the demo on that commit.
DEMO = ("submission=demo", f"model.revision={COMMIT}")


def download(weights: bool = True) -> Path:
    """Returns its folder in the Hub's cache."""
    patterns = ["*.json", "merges.txt", *(["model.safetensors"] if weights else [])]
    return Path(snapshot_download(REPO, revision=COMMIT, allow_patterns=patterns))
