import signal
import threading
import time

import pytest

from runner.uploader.upload import upload
from tests.uploads import spec


def test_an_upload_stops_in_the_middle_of_a_file_when_a_writer_catches_the_signal(tiny_model, tmp_path):
    handled, handled_while_writing = threading.Event(), []

    def interrupt(*_):
        handled.set()
        raise KeyboardInterrupt

    def catch_the_signal_while_writing(event):
        if event.done is not None and not handled_while_writing:
            assert threading.current_thread() is not threading.main_thread()
            time.sleep(0.5)  # for the main thread to begin its wait
            signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
            handled_while_writing.append(handled.wait(20))

    before = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            upload(spec(tiny_model, tmp_path / "artifact"), catch_the_signal_while_writing)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert handled_while_writing == [True]
