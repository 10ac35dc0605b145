import random
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import URL

from runner import api
from runner.config.compose import compose
from runner.dashboard.server import running_gateway, tokens_for
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.runtime.signals import wait_until_interrupted
from testbed import tiny
from testbed.showcase.made_up import StandIn, showcase
from testbed.showcase.results import REPLIES
from testbed.slots import serving_slots


def main(port: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving_slots(reply=lambda _: random.choice(REPLIES), seconds=1, writes_candidates=True) as engine,
    ):
        registry = Registry(Database(URL.create("sqlite", database=f"{folder}/registry.db")))
        stand_in = StandIn(tiny.chat_model(Path(folder) / "tokenizer"), engine.url)
        site = compose(["replies.keep_texts=7d"]).config
        with (
            showcase(registry, stand_in),
            patch.object(api, "redeploy", partial(stand_in.run, False)),
            patch.object(api, "resubmit", partial(stand_in.run, True)),
            running_gateway(registry, site, tokens_for("127.0.0.1"), port=port) as url,
            suppress(KeyboardInterrupt),
        ):
            print(f"The dashboard is at {url}/. Ctrl-C stops it.", flush=True)
            wait_until_interrupted()


main(int(sys.argv[1]) if sys.argv[1:] else 0)
