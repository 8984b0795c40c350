"""Ctrl-C is always KeyboardInterrupt. It stops the work, and leaves no thread or process behind."""

import os
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import lastbit
import numpy as np
import pytest
from lastbit._threads import CallerThread

SUM = lastbit.reveal(np.sum, 64, one_shape=True)


@pytest.fixture(autouse=True)
def handler():
    """A program that is started in the background ignores SIGINT, so Python installs no handler for it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threads = threading.active_count()
    yield
    signal.signal(signal.SIGINT, previous)
    assert threading.active_count() == threads


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def in_shards(target):
    with ThreadPoolExecutor(1) as executor:
        lastbit.sweep(target, fn="x", executor=executor, shards=2)


RUNS = {
    "sweep": lambda target: lastbit.sweep(target, fn="x"),
    "against": lambda target: lastbit.sweep(np.positive, against=target, fn="x"),
    "shards": in_shards,
    "audit": lambda target: lastbit.audit(lambda x: target(x).sum(), 64),
    "reveal": lambda target: lastbit.reveal(lambda x: target(x).sum(), 64),
    "replay": lambda target: lastbit.replay(SUM, against=lambda x: target(x).sum()),
    "tradeoff": lambda target: lastbit.tradeoff(np.sum, 64, candidate=lambda x: target(x).sum()),
}


@pytest.mark.parametrize("at_call", [1, 5])
@pytest.mark.parametrize("verb", RUNS)
def test_ctrl_c_stops_it(verb, at_call):
    calls = []

    def interrupting(x):
        calls.append(len(x))
        if len(calls) == at_call:
            press_ctrl_c()
        elif len(calls) > at_call:
            time.sleep(0.005)
        return x

    with pytest.raises(KeyboardInterrupt):
        RUNS[verb](interrupting)
    # A whole shard takes 8,192 calls. One on an executor's thread goes on until the main thread has woken.
    assert len(calls) < (4096 if verb == "shards" else at_call + 1)


@pytest.mark.parametrize("verb", ["audit", "reveal", "replay", "tradeoff"])
def test_the_engine_hears_it_even_if_python_code_does_not(verb):
    calls = []

    def swallowing(x):
        calls.append(len(x))
        with suppress(KeyboardInterrupt):
            if len(calls) == 5:
                signal.raise_signal(signal.SIGINT)
        return x

    with pytest.raises(KeyboardInterrupt):
        RUNS[verb](swallowing)
    assert len(calls) == 5


def test_a_signal_that_reaches_another_thread_is_heard():
    run = Future()
    # If the signal goes unheard, `serve` wakes only when the run ends.
    ending = threading.Timer(30, run.set_result, [None])
    user = threading.Timer(0.1, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT))
    ending.start()
    with pytest.raises(KeyboardInterrupt):
        user.start()
        CallerThread().serve(run)
    was_running = not run.done()
    ending.cancel()
    ending.join()
    user.join()
    assert was_running


def test_a_programs_own_handler_decides():
    heard = []
    signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    assert lastbit.audit(lambda x: (heard or signal.raise_signal(signal.SIGINT), x.sum())[1], 8) and heard


#: Each says its process ID through the FIFO `started`, and leaves the file `finished` if it is not stopped.
SLOW_COMPILER = "#!/bin/sh\necho $$ > started\nsleep 60\ntouch finished\n"
SLOW_CODE = r"""
#include <stdio.h>
#include <unistd.h>
static float slow(void) {
    FILE *started = fopen("started", "w");
    fprintf(started, "%d\n", getpid());
    fclose(started);
    sleep(60);
    fclose(fopen("finished", "w"));
    _exit(0);
}
float f(float x) { return slow(); }
float sum(const float *x, long n) { return slow(); }
"""
C_RUNS = {
    "sweep": lambda: lastbit.sweep("slow.c:f", fn="x", threads=1),
    "audit": lambda: lastbit.audit("slow.c:sum", 64, abi="sum"),
    "reveal": lambda: lastbit.reveal("slow.c:sum", 64, abi="sum"),
    "replay": lambda: lastbit.replay(SUM, against="slow.c:sum", abi="sum"),
    "tradeoff": lambda: lastbit.tradeoff("slow.c:sum", 64, abi="sum"),
    # With a callable, the compiler is a child of this process.
    "sweep of a callable": lambda: lastbit.sweep(np.positive, against="slow.c:f", fn="x"),
    "tradeoff of a callable": lambda: lastbit.tradeoff(np.sum, 64, candidate="slow.c:sum"),
}


def is_running(process):
    with suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.mark.parametrize(
    ("verb", "stage"),
    [
        *((verb, "compiling") for verb in C_RUNS),
        # A worker is given some seconds to return from a call.
        *(pytest.param(verb, "running", marks=pytest.mark.full) for verb in C_RUNS if "callable" not in verb),
    ],
)
def test_ctrl_c_leaves_no_process(verb, stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slow.c").write_text(SLOW_CODE)
    if stage == "compiling":
        Path("cc").write_text(SLOW_COMPILER)
        Path("cc").chmod(0o755)
        monkeypatch.setenv("CC", str(tmp_path / "cc"))
    os.mkfifo("started")
    processes = []

    def press_once_started():
        processes.append(int(Path("started").read_text()))
        press_ctrl_c()

    user = threading.Thread(target=press_once_started, daemon=True)
    user.start()
    with pytest.raises(KeyboardInterrupt):
        C_RUNS[verb]()
    user.join()
    assert not is_running(processes[0]) and not Path("finished").exists()


@pytest.mark.parametrize(
    "run",
    [
        lambda square: lastbit.diff(square, square.T),
        lambda square: lastbit.diff({"a": square, "b": square}, {"a": square.T, "b": square}),
        lambda square: lastbit.replay("exact", square, square),
    ],
    ids=["diff", "dictionaries", "replay"],
)
def test_work_on_arrays_is_interrupted_too(run):
    square = np.random.default_rng(0).normal(size=(500, 500))
    user = threading.Timer(0.1, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        user.start()
        while True:
            run(square)
    user.join()
