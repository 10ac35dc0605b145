"""An upload of one 10 GB file from the Hub's stand-in, killed half way and run again."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.checkpoints import write_checkpoint
from benchmarks.measure import Target, measure
from runner.checkpoint.checkpoint import SINGLE_SHARD
from runner.runtime.processes import python_module
from testbed.hub import serving_hub

_SPEC = '{{"source": {{"repo": "org/model"}}, "recipe": {{"mode": "fp8"}}, "destination": {{"uri": "{}/"}}}}'


def run(folder: Path) -> Iterator[Target]:
    source = write_checkpoint(folder / "source", 10, shards=1)
    size = (source / SINGLE_SHARD).stat().st_size
    with serving_hub() as hub:
        hub.repos["org/model"] = source

        def share_read() -> float:
            return sum(end - start for name, start, end in list(hub.reads) if name == SINGLE_SHARD) / size

        settings = [f"HF_ENDPOINT={hub.url}", "HF_HUB_DISABLE_XET=1", f"HF_HOME={folder / 'hf'}"]
        upload = ["env", *settings, *python_module("runner.uploader", _SPEC.format(folder / "target"))]
        with subprocess.Popen(upload, stdout=subprocess.DEVNULL) as first:
            while first.poll() is None and share_read() < 0.5:
                time.sleep(0.01)
            first.kill()
        print(f"killed after reading {share_read():.1%}")
        hub.reads.clear()
        again = measure("the second attempt", upload)
        yield Target("share of the file that the second attempt reads", share_read(), at_most=0.6)
        yield Target("its peak MB", again.megabytes, at_most=500)
