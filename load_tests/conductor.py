"""Runs a profile inside Locust. The master, or a lone Locust, deals out each step and reads what comes back.

The load comes from the profile's settings, not from the number of users: one user is enough.
"""

import logging
import secrets
import shlex
from collections.abc import Callable
from typing import Any

import gevent
from gevent.monkey import get_original
from gevent.queue import Empty, Queue
from locust import User, constant, events, task
from locust.runners import MasterRunner, WorkerRunner

from load_tests.arrivals import Share, play
from load_tests.client import Client, Failure
from load_tests.supply import own_conversations
from runner.config.testing import Conversations
from runner.errors import ModelyardError
from runner.runtime.processes import watch_the_parent
from runner.runtime.suspension import StopWatcher
from runner.stress.analysis import analyse
from runner.stress.profiles import Step, next_step
from runner.stress.protocol import MARK, LoadTest, Target, Update
from runner.stress.report import full_report
from runner.stress.statistics import Sample


class Load(User):
    wait_time = constant(1)

    @task
    def stay(self) -> None:
        """Locust ends a test that has no user."""


def install(profile: str) -> None:
    conductor = _Conductor(profile)
    events.init_command_line_parser.add_listener(_add_arguments)
    events.init.add_listener(conductor.attach)
    events.test_start.add_listener(conductor.start)
    events.test_stop.add_listener(conductor.stop)


def _add_arguments(parser: Any) -> None:
    parser.add_argument("--submission", default="", help="its id; without one, any OpenAI-compatible server")
    parser.add_argument("--model", default="", help="for such a server; default: the first that it lists")
    parser.add_argument("--stream", action="store_true", help="for such a server: also time its tokens")
    parser.add_argument("--settings", default="", help="overrides, such as 'stress.rate=5 stress.requests=100'")
    parser.add_argument("--load-test", default="", include_in_web_ui=False, help="all of it as JSON, from a run")
    parser.add_argument("--attached", action="store_true", include_in_web_ui=False, help="end with standard input")


def _watch(watcher: StopWatcher, is_needed: Callable[[], bool]) -> None:
    while is_needed():
        watcher.look()
        gevent.sleep(0.2)


class _Conductor:
    def __init__(self, profile: str) -> None:
        self._profile, self._results, self._running = profile, Queue(), list[Any]()

    def attach(self, environment: Any, **_: Any) -> None:
        self._environment = environment
        if getattr(environment.parsed_options, "attached", False):
            get_original("_thread", "start_new_thread")(watch_the_parent, ())  # it must not wait for a greenlet's turn
        if runner := environment.runner:
            runner.register_message(
                "share", lambda msg, **_: self._spawn(self._play, Share.model_validate_json(msg.data))
            )
            runner.register_message("result", lambda msg, **_: self._results.put(Update.model_validate_json(msg.data)))

    def start(self, **_: Any) -> None:
        if not isinstance(self._environment.runner, WorkerRunner):
            self._results = Queue()
            self._spawn(self._conduct)

    def stop(self, **_: Any) -> None:
        gevent.killall([greenlet for greenlet in self._running if greenlet is not gevent.getcurrent()], block=False)

    def _spawn(self, work: Callable[..., None], *arguments: Any) -> None:
        self._running.append(gevent.spawn(work, *arguments))

    def _play(self, share: Share) -> None:
        environment, name = self._environment, share.test.target.submission or share.test.target.model

        def record(sample: Sample) -> None:
            problem = None if sample.ok else Failure(sample.error)
            timing = {"response_time": sample.seconds * 1000, "response_length": len(sample.reply or "")}
            environment.events.request.fire(request_type="POST", name=name, exception=problem, context={}, **timing)
            environment.runner.send_message("result", Update(samples=[sample]).model_dump_json())

        try:
            play(share, record)
        except ModelyardError as error:
            environment.runner.send_message("result", Update(error=error.cause, fix=error.fix).model_dump_json())

    def _conduct(self) -> None:
        environment, options = self._environment, self._environment.parsed_options
        history: list[tuple[Step, list[Sample]]] = []
        passed = False
        try:
            test = LoadTest.model_validate_json(options.load_test) if options.load_test else self._from(options)
            test.target = Client(environment.host or "", test.target, test.stress.timeout).discover()
            while step := next_step(test.stress, history):
                sent_before = sum(earlier.requests for earlier, _ in history)
                history.append((step, self._step(test, step, sent_before)))
            path, sent = test.stress.conversations, sum(step.requests for step, _ in history)
            if path and not test.target.grows:
                count = len(own_conversations(path, test.seed))
                if count < sent:
                    warning = f"{sent} requests used {count} conversations: repeats were given a new first line."
                    self._tell(Update(warning=warning))
            result = analyse(test.stress, history)
            passed = result.passed
            self._tell(Update(finished=True), full_report(result))
        except ModelyardError as error:
            self._tell(Update(error=error.cause, fix=error.fix))
        except Failure as error:
            self._tell(Update(error=str(error)))
        environment.process_exit_code = 0 if passed else 1
        gevent.spawn(environment.runner.quit if options.headless else environment.runner.stop)

    def _from(self, options: Any) -> LoadTest:
        # A run has composed its own settings, and need not wait for Hydra.
        from runner.config.compose import Composer
        from runner.config.folders import Folders
        from runner.config.served import TestSettings

        overrides = [f"stress={self._profile}", *shlex.split(options.settings)]
        sections = Composer(Folders.find()).part(TestSettings, overrides)
        stress, generation = sections.stress, sections.generation
        target = Target(submission=options.submission or None, model=options.model or None, stream=options.stream)
        target = target.sized_by(stress, generation)
        return LoadTest(
            stress=stress, target=target, seed=secrets.token_hex(4) if stress.seed is None else str(stress.seed)
        )

    def _step(self, test: LoadTest, step: Step, sent_before: int) -> list[Sample]:
        runner, samples = self._environment.runner, list[Sample]()
        workers = (
            [node.id for node in runner.clients.values() if node.state != "missing"]
            if isinstance(runner, MasterRunner)
            else [None]
        )
        self._tell(Update(step=step))
        for index, worker in enumerate(workers):
            share = Share(
                test=test,
                host=self._environment.host,
                step=step,
                sent_before=sent_before,
                worker=index,
                workers=len(workers),
            )
            runner.send_message("share", share.model_dump_json(), worker)
        patience = test.timeout + 30 + 20 / min(rate or 1 for rate, _ in step.phases)
        patience += 2 * test.stress.think_seconds if isinstance(test.stress, Conversations) else 0
        watcher = StopWatcher()
        self._spawn(_watch, watcher, lambda: len(samples) < step.requests)
        while len(samples) < step.requests:
            try:
                update = self._results.get(timeout=patience)
            except Empty:
                update = Update(error="A Locust worker went silent.")
            if seconds := watcher.look():
                self._tell(Update(stopped_for=seconds))
                raise Failure(f"Locust was stopped for {seconds:.0f} s, so its figures are void.")
            if update.error:
                raise ModelyardError(update.error, update.fix)
            samples += update.samples
            self._tell(update)
        return samples

    def _tell(self, update: Update, text: str | None = None) -> None:
        if self._environment.parsed_options.load_test:
            print(MARK + update.model_dump_json(exclude_defaults=True), flush=True)
        elif text := text or update.error or update.warning:
            logging.getLogger("modelyard").info("\n%s", text)
