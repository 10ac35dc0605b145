"""`upload` from a folder to a folder, whole command, beside the libraries and beside `cp`."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.checkpoints import write_checkpoint
from benchmarks.measure import Target, measure, modelyard, peer
from runner.formats.catalog import FORMAT_BY_MODE

SPEED_UPS = {"fp8": 8, "int8": 5, "mxfp4": 5, "nvfp4a16": 5}


def run(folder: Path) -> Iterator[Target]:
    source, target, cache = folder / "source", folder / "target", folder / "cache"

    def remove(*folders: Path) -> None:
        for one in folders:
            shutil.rmtree(one, ignore_errors=True)

    timed = partial(measure, reset=partial(remove, target, cache))  # so that each run hashes its source
    upload = ["env", f"MODELYARD_CACHE={cache}", *modelyard("upload", f"model.repo={source}", f"storage.uri={target}")]
    write_checkpoint(source, 4, shards=2)
    for mode, speed_up in SPEED_UPS.items():
        ours = timed(f"upload quantization={mode}", [*upload, f"quantization={mode}"], 5)
        if mode == "fp8":
            measure("the same, of a folder that has been hashed before", upload, 5, partial(remove, target))
            copy = timed("cp", ["cp", "-R", str(source), str(target)], 5)
            yield Target("fp8, time over cp's", ours.seconds / copy.seconds, at_most=2)
        faster = min(
            timed(f"llmcompressor {route}", peer(route, source, target, FORMAT_BY_MODE[mode].scheme)).seconds
            for route in ("oneshot", "model_free_ptq")
        )
        yield Target(f"{mode}, times as fast as llmcompressor's faster route", faster / ours.seconds, speed_up)
        yield Target(f"{mode}, peak MB", ours.megabytes, at_most=500)
    w4a16 = timed("upload quantization=w4a16", [*upload, "quantization=w4a16"], 5)
    theirs = timed("auto-round", peer("auto-round", source, target))
    yield Target("w4a16, times as fast as auto-round", theirs.seconds / w4a16.seconds, at_least=8)
