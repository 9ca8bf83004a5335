"""Work goes on beside other threads, shows how far it is, and can be stopped."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import inkwash
import pytest


@pytest.fixture(scope="module")
def pipeline(model):
    return inkwash.Pipeline(model, device="cpu", size=16, steps=3, sampler="euler", seed=7)


def test_a_callback_hears_every_step(pipeline):
    heard = []
    pipeline.generate("a fox", callback=lambda *step: heard.append(step))
    assert heard == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_false_cancels_and_finished_pictures_are_kept(pipeline):
    with pytest.raises(inkwash.Cancelled) as raised:
        pipeline.generate("a fox", count=3, batch=2, callback=lambda done, _: done < 4)
    kept = [picture.tobytes() for picture in raised.value.pictures]
    assert kept == [pipeline.generate("a fox")[0].tobytes()]


def test_a_callbacks_exception_comes_through(pipeline):
    with pytest.raises(ZeroDivisionError):
        pipeline.generate("a fox", callback=lambda done, _: 1 / (1 - done))
    with pytest.raises(inkwash.DeviceError, match="another job"):
        pipeline.generate("a fox", callback=lambda *_: pipeline.generate("a hare"))
    assert len(pipeline.generate("a fox")) == 1


def test_ctrl_c_from_another_thread_ends_the_step_that_it_comes_in(pipeline):
    """With so long an interval the other thread runs only when the GIL is given up."""
    heard, started = [], threading.Event()

    def interrupt():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)
        heard.append("signal")

    def callback(done, _):
        heard.append(done)
        started.set()

    interval, thread = sys.getswitchinterval(), threading.Thread(target=interrupt)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setswitchinterval(1000)
    try:
        thread.start()
        with pytest.raises(KeyboardInterrupt):
            pipeline.generate("a fox", size=128, steps=500, callback=callback)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, handler)
    assert heard[0] == 0 and len(heard) < 500 and "signal" in heard[-2:]


def test_threads_take_turns(pipeline):
    def make(seed):
        return pipeline.generate("a fox", seed=seed)[0].tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(make, range(3))) == list(map(make, range(3)))


@pytest.mark.parametrize("place", ["pipe", "terminal", "notebook"])
def test_the_bar_shows_where_someone_is_looking(pipeline, capsys, monkeypatch, place):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    for progress, shows in [(None, place != "pipe"), (True, True), (False, False)]:
        pipeline.generate("a fox", progress=progress)
        assert ("0/3" in capsys.readouterr().err) == shows
