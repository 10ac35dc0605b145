import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

import httpx2

from runner.cli.output import Output
from runner.errors import InputError, ModelyardError, first_line
from runner.gateway.chat_gateway import authorization, gateway_for
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.registry.tables import Json


def main(arguments: Namespace, output: Output) -> None:
    registry = Registry.open(create=False)
    row = registry.submissions.deployed(arguments.id)
    if arguments.bot_name == arguments.user_name:
        raise InputError("The bot and the user have the same name.", "Change --bot-name or --user-name.")
    history: list[Json] = []
    request = {"memory": arguments.memory, "bot_name": arguments.bot_name, "user_name": arguments.user_name}
    reply = None
    with (
        gateway_for(registry, [stored_config(row)]) as url,
        httpx2.Client(timeout=None, trust_env=False, headers=authorization()) as client,
    ):
        for message in _typed(arguments.user_name) if arguments.message is None else [arguments.message]:
            history.append({"sender": arguments.user_name, "message": message})
            reply = _ask(client, f"{url()}/models/{row.id}/chat", request | {"chat_history": history})
            history.append({"sender": arguments.bot_name, "message": reply["model_output"]})
            if not output.json:
                speaker = f"{arguments.bot_name}: " if arguments.message is None else ""
                output.say(speaker + reply["model_output"])
    if reply is None and not sys.stdin.isatty():
        raise InputError("There is no message.", "Give one after the id, or on standard input.")
    output.result(reply or {})


def _typed(user_name: str) -> Iterator[str]:
    if sys.stdin.isatty():
        print("Type a message. Ctrl-D ends the chat.", file=sys.stderr)
    while True:
        if sys.stdin.isatty():
            print(f"{user_name}: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            return
        if line.strip():
            yield line.strip()


def _ask(client: httpx2.Client, url: str, request: Json) -> Json:
    try:
        response = client.post(url, json=request)
    except httpx2.HTTPError as error:
        raise ModelyardError(f"The gateway gave no answer: {first_line(error)}.", "Try again.") from None
    with suppress(ValueError, LookupError, TypeError):
        body: Json = response.json()
        if response.status_code != 200:
            raise ModelyardError(body["detail"], body.get("fix") or "See `status`.")
        return body
    raise ModelyardError(
        f"The gateway failed with HTTP {response.status_code}.", "See its log, and `logs ID --engine`."
    )
