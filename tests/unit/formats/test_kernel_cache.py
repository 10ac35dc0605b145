import os
import subprocess
import sys

import pytest

from tests.command import ROOT

QUANTIZE = """
from runner.formats.rounding import fp8
from runner.formats.tensor import Tensor

for dtype in ("BF16", "F16"):
    fp8(Tensor("w", dtype, (1, 2)), memoryview(bytes(4)), 1, 2)
"""


@pytest.mark.long
def test_no_two_types_share_a_cache_index(tmp_path):
    """With one version in each index, uploaders that compile at once cannot swap their code."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", QUANTIZE], env=environment, check=True)
    indexes, versions = list(tmp_path.rglob("*.nbi")), list(tmp_path.rglob("*.nbc"))
    assert len(indexes) == len(versions) == 4, "two loops for each of two types"
