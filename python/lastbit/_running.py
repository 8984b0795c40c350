"""Running a request: choosing its thread, stopping it on Ctrl-C, and raising its errors."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from . import _native
from ._callables import RunCallables
from ._options import FilePath, checked_path
from ._threads import CallerThread, has_standard_arithmetic

WORKER = [sys.executable, "-P", "-u", "-m", "lastbit._worker"]


def run(
    request: _native.Request,
    callables: RunCallables | None = None,
    *,
    html: FilePath | None = None,
    calls_from_threads: bool = False,
    cancellation: _native.CancelFlag | None = None,
) -> _native.Outcome:
    """Callables run in this process. With none, the targets run in a worker.

    `calls_from_threads` says that the engine calls targets from threads of its own, as a sweep does.
    """
    callables = callables or RunCallables()
    html = None if html is None else checked_path("html", html)

    def work(cancellation: _native.CancelFlag | None) -> _native.Outcome:
        with callables.made_current():
            return request.run(worker=None if callables.by_name else WORKER, cancellation=cancellation, html=html)

    if not calls_from_threads and _can_host_the_engine():
        outcome = work(None)
    else:
        # This thread makes the calls, and waits in Python, where Ctrl-C reaches it.
        cancellation = cancellation or _native.CancelFlag()
        callables.caller = CallerThread()
        with ThreadPoolExecutor(1) as engine_thread:
            try:
                outcome = callables.caller.serve(engine_thread.submit(work, cancellation))
            except BaseException:
                cancellation.cancel()
                raise
            finally:
                callables.caller.close()
    _raise_errors(outcome.errors, callables.exception)
    return outcome


def _can_host_the_engine() -> bool:
    """Whether the engine can run on this thread, which saves a switch of threads for each call of a kernel.

    The engine resets the arithmetic of its thread. It also takes Ctrl-C as a request to stop, which is right only on
    the main thread, and only if the program has no handler of its own.
    """
    return (
        has_standard_arithmetic()
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )


def _raise_errors(errors: list[BaseException], callables_exception: BaseException | None) -> None:
    # KeyboardInterrupt and SystemExit end the program, whatever the engine made of them.
    for error in (callables_exception, *errors):
        if error is not None and not isinstance(error, Exception):
            raise error
    if not errors:
        return
    message = "; ".join(map(str, errors))
    if callables_exception is None:
        raise type(errors[0])(message)
    callables_exception.add_note(f"lastbit: {message}")
    raise callables_exception
