"""Running a callable under its caller's thread state: autocast, JAX's contexts, context variables and the like.

No list of such state is complete, so the engine's threads hand each call to the caller's own thread. An executor's
workers may be on other machines, so they get a copy of the array libraries' state instead.
"""

import importlib
import queue
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

AUTOCAST_DEVICES = ("cpu", "cuda", "xpu", "mps")
#: Each of JAX's contexts that can change a result. `jax.NAME` sets `jax.config.jax_NAME`.
JAX_CONTEXTS = (
    "enable_x64",
    "default_matmul_precision",
    "numpy_dtype_promotion",
    "numpy_rank_promotion",
    "disable_jit",
    "debug_nans",
    "debug_infs",
)


def has_standard_arithmetic() -> bool:
    """Whether this thread rounds to nearest and keeps subnormals, unlike one after `torch.set_flush_denormal`."""
    least, step = sys.float_info.min, sys.float_info.epsilon
    return least / 2 * 2 == least and 1 + step / 4 == 1 and 1 - step / 8 == 1


#: The longest that the main thread waits at a time. A signal that reaches another thread does not end its wait.
POLL_SECONDS = 0.02


class CallerThread:
    """The thread that asked for a run, and that makes the run's calls while it waits."""

    def __init__(self) -> None:
        self._ident = threading.get_ident()
        self._requests: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        #: The calls that have no answer yet; None once it makes no more.
        self._pending: set[Future[Any]] | None = set()

    def call(self, function: Callable[[], T]) -> T:
        """Runs `function` on that thread, from any."""
        if threading.get_ident() == self._ident:
            return function()
        answer: Future[T] = Future()
        with self._lock:
            if self._pending is None:
                raise KeyboardInterrupt
            self._pending.add(answer)
        self._requests.put((answer, function))
        return answer.result()

    def _next_request(self) -> tuple[Future[Any], Callable[[], Any]] | None:
        while True:
            with suppress(queue.Empty):
                return self._requests.get(timeout=POLL_SECONDS)

    def serve(self, run: Future[T]) -> T:
        """Makes calls until `run` is done, and gives its result."""
        run.add_done_callback(lambda _: self._requests.put(None))
        for answer, function in iter(self._next_request, None):
            try:
                answer.set_result(function())
            except Exception as error:
                answer.set_exception(error)
            with self._lock:
                (self._pending or set()).discard(answer)
        return run.result()

    def close(self) -> None:
        """Fails every call that is waiting or still to come, as after Ctrl-C."""
        with self._lock:
            pending, self._pending = self._pending or set(), None
        for answer in pending:
            if not answer.done():
                answer.set_exception(KeyboardInterrupt())


@dataclass(frozen=True)
class LibraryState:
    """What NumPy, torch and JAX keep for a thread, in a form that another process can take."""

    errors: dict[str, Any]
    torch: dict[str, Any] | None
    jax: dict[str, Any] | None

    @staticmethod
    def of_this_thread() -> "LibraryState":
        import numpy as np

        torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
        torch_state = None
        if torch:
            torch_state = {
                "autocast": {
                    device: torch.get_autocast_dtype(device)
                    for device in AUTOCAST_DEVICES
                    if torch.is_autocast_enabled(device)
                },
                "inference": torch.is_inference_mode_enabled(),
                "grad": torch.is_grad_enabled(),
                "device": str(torch.get_default_device()),
                "dtype": torch.get_default_dtype(),
                "flushes": sys.float_info.min / 2 == 0,
            }
        names = [name for name in JAX_CONTEXTS if hasattr(jax, name)]
        jax_state = {name: getattr(jax.config, f"jax_{name}") for name in names} if jax else None
        return LibraryState(dict(np.geterr()), torch_state, jax_state)

    @contextmanager
    def entered(self, libraries: Collection[str]) -> Iterator[None]:
        """`libraries` are those that the callable reaches. A worker loads no other, since that takes seconds."""
        import numpy as np

        def library(name: str) -> Any:
            return importlib.import_module(name) if name in libraries else sys.modules.get(name)

        with ExitStack() as stack:
            stack.enter_context(np.errstate(**self.errors))
            if self.torch and (torch := library("torch")):
                stack.enter_context(torch.inference_mode(self.torch["inference"]))
                stack.enter_context(torch.set_grad_enabled(self.torch["grad"]))
                for device, dtype in self.torch["autocast"].items():
                    stack.enter_context(torch.autocast(device, dtype))
                if self.torch["device"] != "cpu":
                    stack.enter_context(torch.device(self.torch["device"]))
                if self.torch["flushes"] and has_standard_arithmetic():
                    torch.set_flush_denormal(True)
                    stack.callback(torch.set_flush_denormal, False)
                # The default dtype belongs to the whole process. It is not restored, since other shards may be running.
                torch.set_default_dtype(self.torch["dtype"])
            if self.jax and (jax := library("jax")):
                for name, value in self.jax.items():
                    stack.enter_context(getattr(jax, name)(value))
            yield
