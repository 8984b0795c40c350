"""The Python callables that a run tests. A request holds only their names, as `py:NAME`."""

import pkgutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._arrays import LIBRARIES
from ._devices import library_of_device
from ._errors import BuildError, UsageError
from ._options import warn_of_unused
from ._threads import CallerThread

#: A callable on arrays, or a target as the command takes it.
Target: TypeAlias = Callable[..., Any] | str

_this_thread = threading.local()


@dataclass
class RunCallables:
    """The callables of one run, and how to call them."""

    by_name: dict[str, Callable[..., Any]] = field(default_factory=dict)
    #: The library whose arrays they take, if the caller named it or gave one of its device objects.
    library: str | None = None
    #: Identifies the whole sweep, if this run is one of its shards on an executor.
    sharded_run: str | None = None
    #: Where they are called, while the engine runs on other threads.
    caller: CallerThread | None = None
    #: The last exception that one of them raised.
    exception: BaseException | None = None

    def add(self, target: Target) -> str:
        """Gives the target's name for a request."""
        if isinstance(target, str):
            return target
        if not callable(target):
            raise TypeError(f"a target is a callable or a string, not {type(target).__name__}")
        named = target if hasattr(target, "__name__") else type(target)
        # torch's functions are qualified by a private class.
        qualified = getattr(named, "__qualname__", named.__name__).removeprefix("_VariableFunctionsClass.")
        name = ".".join(filter(None, [getattr(named, "__module__", None), qualified]))
        while self.by_name.setdefault(name, target) is not target:
            name += "'"
        return f"py:{name}"

    def take_keywords(self, keywords: dict[str, Any]) -> None:
        """Once all targets are added: takes `array` out of a call's keywords, and notes its `device`."""
        if self.by_name:
            warn_of_unused(keywords, ["timeout"], "on a callable, which runs in this process")
        else:
            warn_of_unused(keywords, ["array"], "without a callable")
        array = keywords.pop("array")
        if array is not None and array not in LIBRARIES:
            raise UsageError(f"array= is one of {', '.join(LIBRARIES)}")
        self.library = array or library_of_device(keywords["device"])

    @contextmanager
    def made_current(self) -> Iterator[None]:
        """Lets the engine find them, when it opens a target on this thread."""
        outer = current_callables()
        _this_thread.callables = self
        try:
            yield
        finally:
            _this_thread.callables = outer


def are_callables(targets: Iterable[object]) -> bool:
    """Whether a request names targets, and all of them are Python's."""
    names = [target for target in targets if isinstance(target, str)]
    return bool(names) and all(name.startswith("py:") for name in names)


def current_callables() -> RunCallables | None:
    """Those of the run on this thread. The command and its workers have none."""
    return getattr(_this_thread, "callables", None)


def resolve(name: str) -> Callable[..., Any]:
    """The callable that `py:NAME` stands for: one of this run's, or else one to import."""
    callables = current_callables()
    if callables and name in callables.by_name:
        return callables.by_name[name]
    try:
        found: object = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise BuildError(f"cannot find it ({error}); write py:MODULE.FUNCTION") from error
    if not callable(found):
        raise BuildError(f"{name} is not callable; write py:MODULE.FUNCTION")
    return found
