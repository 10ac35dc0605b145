"""The verbs that stop submissions, and look after the site."""

import socket
import sys
import threading
from argparse import Namespace
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime

from runner import api, units
from runner.cli.configured import selected
from runner.cli.output import Output, ask_to_go_ahead, timestamped
from runner.errors import InputError, ModelyardError
from runner.runtime.processes import allow_many_files, end_with_parent
from runner.runtime.signals import wait_until_interrupted
from runner.units import some_of

_DRAIN_SECONDS = 30
_MOST_WORKERS = 64


def serve(arguments: Namespace, output: Output) -> None:
    from runner.dashboard.server import running_gateway, tokens_for  # its libraries are slow to import
    from runner.dashboard.workers import running_workers

    if not 1 <= arguments.workers <= _MOST_WORKERS:
        raise InputError(
            f"--workers is {arguments.workers}.", f"Give 1 to {_MOST_WORKERS}: one for each core, at most."
        )
    site, tokens = api.site_settings(arguments.overrides, config_dirs=arguments.config_dir), tokens_for(arguments.host)
    registry, stop = api.open_registry(create=True), threading.Event()

    def say(event: api.Progress) -> None:
        output.say(timestamped(datetime.now(), event.text))

    allow_many_files()
    where, shared = (arguments.host, arguments.port, _DRAIN_SECONDS), None
    if arguments.worker_of is not None:
        shared = socket.socket(fileno=arguments.worker_of)
        end_with_parent()
    if arguments.workers > 1:
        flags = [*(f"--config-dir={path}" for path in arguments.config_dir), *["--verbose"] * arguments.verbose]
        gateway = running_workers(arguments.workers, ["--no-manager", *flags, *arguments.overrides], *where)
    else:
        gateway = running_gateway(registry, site, tokens, *where, shared)
    with gateway as url:
        if not arguments.no_manager:
            options = {"stop": stop, "config_dirs": arguments.config_dir, "on_progress": say, "registry": registry}
            threading.Thread(target=api.manage, args=[arguments.overrides], kwargs=options, daemon=True).start()
        with suppress(KeyboardInterrupt):
            output.result({"url": url}, f"The dashboard is at {url}/ and OpenAI's API at {url}/v1. Ctrl-C stops it.")
            sys.stdout.flush()
            wait_until_interrupted()
        stop.set()


def reconcile(arguments: Namespace, output: Output) -> None:
    actions = api.reconcile(
        arguments.overrides,
        dry_run=arguments.dry_run,
        config_dirs=arguments.config_dir,
        on_progress=lambda event: output.say(event.text),
    )
    idle = "Another manager is in a pass, and does what is needed." if actions is None else "Nothing to do."
    output.result({"actions": list(map(asdict, actions or ()))}, None if actions else idle)


def deactivate(arguments: Namespace, output: Output) -> None:
    records = api.deactivate(
        arguments.ids,
        owner=arguments.owner,
        older_than=arguments.older_than,
        dry_run=arguments.dry_run,
        confirm=None if arguments.yes else ask_to_go_ahead,
        on_progress=lambda event: output.say(event.text),
    )
    after = "The manager tears them down once manager.grace has passed. Until then, `redeploy` brings them back."
    if arguments.dry_run:
        after = "Nothing was stopped."
    output.result({"submissions": [record.as_json() for record in records]}, after if records else "Nothing matches.")


def teardown(arguments: Namespace, output: Output) -> None:
    result = api.teardown(
        arguments.ids,
        all=arguments.all,
        dry_run=arguments.dry_run,
        confirm=None if arguments.yes else ask_to_go_ahead,
        check=False,
        on_progress=lambda event: output.say(event.text),
    )
    idle = not (result or result.removed_services or result.errors)
    output.result(
        {"submissions": [record.as_json() for record in result], "removed_services": result.removed_services},
        "Nothing to tear down." if idle else None,
    )
    result.raise_for_failure()


def gc(arguments: Namespace, output: Output) -> None:
    if (selection := selected(arguments, output)) is None:
        return
    artifacts = api.gc(selection, delete=arguments.delete)
    for one in artifacts:
        verdict = "deleted" if one.deleted else "kept" if one.kept_because else "unused"
        output.say(f"{verdict:<8}{units.size(one.bytes):>10}  {one.uri} {one.kept_because or ''}".rstrip())
    freed = sum(one.bytes for one in artifacts if not one.kept_because)
    if all(one.kept_because for one in artifacts):
        summary = f"Nothing to delete in {selection.variants[0].config.storage.uri}."
    else:
        summary = f"Freed {units.size(freed)}." if arguments.delete else f"--delete would free {units.size(freed)}."
    output.result({"artifacts": list(map(asdict, artifacts)), "unused_bytes": freed}, summary)


def verify(arguments: Namespace, output: Output) -> None:
    findings = []
    for finding in api.verify(arguments.ids):
        findings.append(finding)
        verdict = "damaged" if finding.damaged_files else "ok"
        output.say(
            f"{verdict:<8}{units.size(finding.bytes):>10}  {finding.uri} {some_of(finding.damaged_files)}".rstrip()
        )
    output.result(
        {"artifacts": list(map(asdict, findings))},
        None if findings else "There is no artifact to verify on this machine.",
    )
    if harmed := sorted({name for finding in findings if finding.damaged_files for name in finding.submissions}):
        raise ModelyardError(
            f"These submissions have a damaged artifact: {', '.join(harmed)}.",
            f"`redeploy {harmed[0]}`, or the command that made it, makes it again and restarts its engines.",
        )
