"""Is imported once, by a server that then forks a process for each command, so that none waits for these imports."""

import gc
import os
import sys
import time
from pathlib import Path

import kubernetes.client  # noqa: F401
import matplotlib.figure  # noqa: F401
import s3fs  # noqa: F401
from sqlalchemy.orm import configure_mappers

import runner.api.managing
import runner.api.planning
import runner.api.running
import runner.api.testing
import runner.cli.running
import runner.dashboard.server
from runner.cli.main import main
from runner.config.config import Config

Config.model_rebuild()
configure_mappers()
gc.freeze()
assert "huggingface_hub" not in sys.modules, "it reads its variables as it is imported, and each test has its own"


def run(arguments, cwd, environment, streams):
    """`streams` is a folder with the files 0, 1 and 2."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for number in range(3):
        os.dup2(os.open(Path(streams, str(number)), os.O_WRONLY if number else os.O_RDONLY), number)
    sys.stdin = os.fdopen(0)
    sys.argv = [str(Path(runner.__file__).with_name("__main__.py")), *arguments]
    sys.exit(main())
