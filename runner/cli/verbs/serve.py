import sys
import threading
from argparse import Namespace
from contextlib import suppress
from datetime import datetime

from runner.cli.configured import chosen_keys, site_settings
from runner.cli.output import Output, timestamped
from runner.gateway.access import Tokens
from runner.gateway.server import running_gateway
from runner.lifecycle.manager import manage
from runner.processes import allow_many_files
from runner.registry.registry import Registry
from runner.signals import wait_until_interrupted

_DRAIN_SECONDS = 30


def main(arguments: Namespace, output: Output) -> None:
    site, tokens = site_settings(arguments), Tokens.for_host(arguments.host)
    registry, stop = Registry.open(), threading.Event()
    allow_many_files()
    with running_gateway(registry, site, tokens, arguments.host, arguments.port, _DRAIN_SECONDS) as url:
        if not arguments.no_manager:
            work = (
                registry,
                site,
                lambda line: output.say(timestamped(datetime.now(), line)),
                stop,
                chosen_keys(arguments),
            )
            threading.Thread(target=manage, args=work, daemon=True).start()
        with suppress(KeyboardInterrupt):
            output.result({"url": url}, f"The dashboard is at {url}/ and OpenAI's API at {url}/v1. Ctrl-C stops it.")
            sys.stdout.flush()
            wait_until_interrupted()
        stop.set()
