"""A command imports only the slow libraries that it uses."""

import subprocess
import sys

import pytest

SLOW = {"aiohttp", "fastapi", "httpx2", "matplotlib", "numba", "numpy", "torch", "transformers", "uvicorn"}


@pytest.mark.parametrize("modules", ["runner.cli.running, runner.api.running", "runner.api.uploading"])
def test_no_slow_library_is_loaded_before_it_is_needed(modules):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert ("sqlalchemy" in loaded, loaded & SLOW) == (True, set())
