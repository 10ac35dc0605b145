"""python -m runner.engine FOLDER, with the flags of `vllm serve` where they mean the same."""

import argparse
import gc
import os
import pkgutil
import socket
import sys
import warnings
from pathlib import Path

import uvicorn

from runner.engine.lifetime import Activity, exit_when_unwanted
from runner.errors import first_line


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m runner.engine", description="Serves a model on the CPU.")
    parser.add_argument("model", help="a checkpoint's folder or s3:// prefix")
    parser.add_argument("--served-model-name", required=True)
    parser.add_argument("--max-model-len", type=int, required=True)
    parser.add_argument("--runner", choices=["generate", "pooling"], default="generate")
    parser.add_argument("--convert", choices=["classify"])
    parser.add_argument("--trust-remote-code", action="store_true")
    for flag in (
        "--tensor-parallel-size",
        "--gpu-memory-utilization",
        "--load-format",
        "--max-loras",
        "--max-cpu-loras",
    ):
        parser.add_argument(flag, help="taken so that this can stand in for vLLM, and not used")
    parser.add_argument("--enable-lora", action="store_true", help="offer the routes that load and unload adapters")
    parser.add_argument("--lora-target-modules", nargs="+", help="taken, and not used")
    parser.add_argument("--max-lora-rank", type=int, default=16)
    parser.add_argument(
        "--middleware", action="append", default=[], help="an ASGI class to put before the routes, as MODULE.NAME"
    )
    parser.add_argument("--language-model-only", action="store_true", help="taken, and always so")
    parser.add_argument("--enable-prompt-tokens-details", action="store_true", help="taken; there is no cache")
    parser.add_argument("--shutdown-timeout", type=int, default=1, help="seconds for open requests after SIGTERM")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--listen-fd", type=int, help="a listening socket, in place of --host and --port")
    parser.add_argument("--idle-timeout", type=float, help="exit after this many seconds with no request")
    parser.add_argument("--pid-file", type=Path, help="exit once this file no longer names this process")
    return parser.parse_args()


def main() -> None:
    arguments, activity = _parse(), Activity()
    gc.set_threshold(200_000)  # or a tenth of the start-up goes on collections that find nothing
    os.environ["TQDM_DISABLE"] = "1"
    warnings.simplefilter("ignore")
    with activity.request():
        exit_when_unwanted(activity, arguments.idle_timeout, arguments.pid_file)
        print(f"loading {arguments.model}", flush=True)
        from runner.engine.adapters import LoadedAdapters
        from runner.engine.classification import Classifier
        from runner.engine.completion import Completer
        from runner.engine.fetching import local_copy
        from runner.engine.loading import load
        from runner.engine.server import create_app

        classify = arguments.runner == "pooling"
        try:
            with local_copy(arguments.model) as folder:
                model, tokenizer = load(folder, classify, arguments.trust_remote_code)
        except Exception as error:
            sys.exit(f"cannot load the model: {first_line(error)}")
        served = (Classifier if classify else Completer)(model, tokenizer, arguments.max_model_len)
        adapters = LoadedAdapters(model, arguments.max_lora_rank) if arguments.enable_lora else None
        app = create_app(served, arguments.served_model_name, activity, adapters, arguments.model)
        for middleware in arguments.middleware:
            app.add_middleware(pkgutil.resolve_name(middleware))
    print(f"serving {arguments.served_model_name}", flush=True)
    drain = arguments.shutdown_timeout
    config = uvicorn.Config(app, arguments.host, arguments.port, log_level="warning", timeout_graceful_shutdown=drain)
    inherited = None if arguments.listen_fd is None else [socket.socket(fileno=arguments.listen_fd)]
    uvicorn.Server(config).run(inherited)


if __name__ == "__main__":
    main()
