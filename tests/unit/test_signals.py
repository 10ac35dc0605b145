import signal
import threading
import time
from concurrent.futures import Future

import pytest

from runner.runtime.signals import as_they_end, wait_until_interrupted
from runner.runtime.threads import interruptible, interruptibly, on_threads, pause
from runner.uploader.upload import upload
from tests.uploads import spec

PATIENCE = 20


@pytest.fixture
def handled():
    """USR1 interrupts the main thread as Ctrl-C does. USR2 holds it up for a while, as Ctrl-Z does."""
    event = threading.Event()

    def interrupt(*_):
        event.set()
        raise KeyboardInterrupt

    handlers = {signal.SIGUSR1: interrupt, signal.SIGUSR2: lambda *_: time.sleep(0.3)}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield event
    for number, handler in before.items():
        signal.signal(number, handler)


def catch_a_signal_on_this_thread(handled):
    """Says whether the main thread acted on it."""
    assert threading.current_thread() is not threading.main_thread()
    time.sleep(0.5)  # for the main thread to begin its wait
    signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
    return handled.wait(PATIENCE)


WAITS = {
    "futures": lambda work: list(as_they_end([work])),
    "a pause": lambda work: pause(2 * PATIENCE),
    "a call": lambda work: interruptibly(work.result),
    "a stream": lambda work: list(interruptible(iter(work.result, None))),
    "for ever": lambda work: wait_until_interrupted(),
}


@pytest.mark.long
@pytest.mark.parametrize("held_up_first", [False, True])
@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_ends_when_another_thread_catches_the_signal(handled, wait, held_up_first):
    work, acted_on = Future(), []

    def signal_and_then_end_the_work():
        if held_up_first:
            time.sleep(0.25)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR2)
        acted_on.append(catch_a_signal_on_this_thread(handled))
        work.set_result(None)

    thread = threading.Thread(target=signal_and_then_end_the_work)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        WAITS[wait](work)
    thread.join()
    assert acted_on == [True]


def test_an_upload_acts_on_a_signal_that_a_writer_catches_without_waiting_for_it(handled, tiny_model, tmp_path):
    acted_on = []

    def report(event):
        if event.done is not None and not acted_on:
            acted_on.append(catch_a_signal_on_this_thread(handled))

    with pytest.raises(KeyboardInterrupt):
        upload(spec(tiny_model, tmp_path / "artifact"), report)
    assert acted_on == [True]


def test_no_variant_starts_once_its_sweep_is_interrupted(handled):
    """The second has a thread and waits for the first to get its id. The others have no thread yet."""
    started, cleaned_up = [], []

    def run_one(name, has_its_id):
        started.append(name)
        try:
            if name == "first":
                catch_a_signal_on_this_thread(handled)
                pause(PATIENCE)
        except KeyboardInterrupt:
            cleaned_up.append(name)
            raise

    with pytest.raises(KeyboardInterrupt):
        on_threads(["first", "second", "third", "fourth"], run_one, most=2)
    assert started == cleaned_up == ["first"]
