"""What the engine calls to reach a `py:` target, or a file of torch's."""

import contextvars
import functools
import inspect
import math
import pkgutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import LIBRARIES, bits_of, dtype_of, from_bytes, library_of, load
from ._command import Guests, current
from ._devices import is_cpu, wait_for
from ._reach import code_and_constants
from ._result import Error
from ._threads import has_standard_arithmetic

T = TypeVar("T")

HOMES = "numpy scipy.special torch torch.special torch.nn.functional jax.numpy jax.nn jax.lax jax.scipy.special"

#: Where a library's name is not the catalogue's. None marks one that computes something else than its name says.
RENAMED: dict[str, str | None] = {
    **{"power": "pow", "float_power": None, "subtract": "sub", "multiply": "mul", "true_divide": "div"},
    **{"reciprocal": "recip", "absolute": "fabs", "rad2deg": "degrees", "deg2rad": "radians", "fix": "trunc"},
    **{"round": "roundeven", "rint": "roundeven", "maximum": "fmaximum", "minimum": "fminimum"},
    **{"gamma": "tgamma", "gammaln": "lgamma", "expit": "sigmoid", "logistic": "sigmoid", "swish": "silu"},
    **{"bessel_j0": "j0", "bessel_j1": "j1", "bessel_y0": "y0", "bessel_y1": "y1", "square": "x*x"},
    **{"jax.nn.gelu": "gelu_tanh", "jax.lax.round": "round", "jax.lax.rem": "fmod", "frac": "x-trunc(x)"},
    **dict.fromkeys(["remainder", "max", "min", "modf", "frexp", "jn", "convert"]),
}

#: What a library's kernel computes, where that is no product of matrices.
OPERATIONS = {"sum": "sum", "nansum": "sum", "mv": "gemv", "matvec": "gemv"}
OPERATIONS |= dict.fromkeys(["vdot", "inner", "vecdot", "torch.dot"], "dot")

#: What NumPy does of floating-point errors, unless the caller said otherwise. A sweep meets them all, so it is quiet.
NUMPY_DEFAULT_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}

#: JAX compiles anew for each length, so it gets multiples of `JAX_GROUP`, and of all other lengths only these.
JAX_GROUP, JAX_LENGTHS = 2048, (4097, 1000, 64, 63, 31, 15, 7, 3, 1)


def _guests() -> Guests | None:
    guests: Guests | None = getattr(current, "guests", None)
    return guests


def _resolve(what: str) -> Callable[..., Any]:
    guests = _guests()
    if guests and what in guests.callables:
        return guests.callables[what]
    try:
        found = pkgutil.resolve_name(what)
    except (ImportError, AttributeError, ValueError) as error:
        raise Error(f"cannot find it ({error}); write py:MODULE.FUNCTION") from error
    if not callable(found):
        raise Error(f"{what} is not callable; write py:MODULE.FUNCTION")
    return found  # type: ignore[no-any-return]


def _published(target: Callable[..., Any]) -> Iterator[tuple[str, str]]:
    """Each library's module that has this very callable, with its name there."""
    for home in HOMES.split():
        names = vars(sys.modules[home]).items() if home in sys.modules else ()
        yield from ((home, name) for name, value in list(names) if value is target)


def recognise(what: str) -> str | None:
    for home, name in _published(_resolve(what)):
        own = RENAMED.get(f"{home}.{name}", RENAMED.get(name, name))
        if own and (not own.isidentifier() or _native.catalogued(own)):
            return own
    return None


def _libraries(target: Any, guests: Guests | None) -> list[str]:
    """The libraries whose arrays it may want, the likeliest first."""
    while isinstance(target, functools.partial):
        target = target.func
    if guests and guests.array:
        if guests.array not in LIBRARIES:
            raise Error(f"`array` is one of {', '.join(LIBRARIES)}")
        return [guests.array]
    if homes := [home.partition(".")[0] for home, _ in _published(target)]:
        return ["numpy" if homes[0] == "scipy" else homes[0]]
    used = [
        getattr(target, "__globals__", {}).get(name)
        for name in getattr(getattr(target, "__code__", None), "co_names", ())
    ]
    hints = [
        getattr(own, "__name__" if inspect.ismodule(own) else "__module__", None) or ""
        for own in (target, *type(target).__mro__, *used)
    ]
    named = [own for own in ("torch", "jax", "numpy") if any(hint.startswith(own) for hint in hints)]
    return list(dict.fromkeys([*named, *(own for own in LIBRARIES if own in sys.modules)]))


class _Adapter:
    """Calls a target on arrays that it may keep or spoil, and gives the bytes of its result."""

    def __init__(self, what: str, kinds: list[str], result: str, device: str | None, sizes: list[int]) -> None:
        self.target, self.result, self.guests, self.has_raised = _resolve(what), result, _guests(), False
        self.is_thread_safe = any(_published(self.target))
        #: A copy of the caller's context, if the target depends on nothing else, and so may run on any thread.
        self.context: contextvars.Context | None = None
        self.as_caller(lambda: self._prepare(kinds, device, sizes))

    def as_caller(self, function: Callable[[], T]) -> T:
        """Runs `function` under the thread state of whoever asked for the run."""
        if self.context is not None:
            return self.context.copy().run(function)
        return self.guests.caller.call(function) if self.guests and self.guests.caller else function()

    def _prepare(self, kinds: list[str], device: str | None, sizes: list[int]) -> None:
        weights = getattr(self.target, "parameters", lambda: ())()
        self.device = device or next((str(weight.device) for weight in weights), None)
        errors: list[Exception] = []
        for library in _libraries(self.target, self.guests):
            self.library = library
            try:
                self.dtypes = [dtype_of(kind, self.library) for kind in kinds]
                lengths = [math.prod(shape) for shape in self.shapes(sizes)]
                probe = [
                    bytearray(length * dtype.itemsize) for length, dtype in zip(lengths, self.dtypes, strict=False)
                ]
                self.call(self.arrays(probe, sizes), 1)
                break
            except (TypeError, AttributeError, Error) as error:
                errors.append(error)
            except Exception:
                # It took these arrays, and minded their values.
                break
        else:
            raise self.noted(errors[0])
        if self.is_thread_safe and isinstance(self.target, np.ufunc) and has_standard_arithmetic():
            self.context = contextvars.copy_context()
        if self.library == "numpy" and not is_cpu(self.device):
            raise Error(f"NumPy has no device {self.device}; if it takes tensors, say so with array=")
        scipy = ["scipy"] if any(home == "scipy.special" for home, _ in _published(self.target)) else []
        versions = [f"{own} {sys.modules[own].__version__}" for own in (*scipy, self.library)]
        self.origin = ", ".join(versions) + (f" on {self.device}" if self.device else "")

    def shapes(self, sizes: list[int]) -> list[tuple[int, ...]]:
        """Those of the arguments, and then that of the result."""
        raise NotImplementedError

    def arrays(self, inputs: Sequence[Any], sizes: list[int]) -> list[Any]:
        return [
            from_bytes(data, dtype, self.library, self.device) for data, dtype in zip(inputs, self.dtypes, strict=False)
        ]

    def call(self, arrays: list[Any], repeats: int) -> tuple[Any, float]:
        with ExitStack() as stack:
            if np.geterr() == NUMPY_DEFAULT_ERRORS:
                stack.enter_context(np.errstate(all="ignore"))
            # The command has no caller whose choice this would be.
            if self.library == "torch" and not self.guests:
                stack.enter_context(sys.modules["torch"].no_grad())
            wait_for(arrays)
            start = time.perf_counter()
            for _ in range(repeats):
                result = self.target(*arrays)
            # A callable may have used up JAX's inputs, which can then no longer be waited for.
            wait_for([result] if self.library == "jax" else [*arrays, result])
            return result, (time.perf_counter() - start) / repeats

    def noted(self, error: BaseException) -> BaseException:
        """Keeps the callable's exception for the caller in Python, or shows the first to the command's user."""
        if self.guests and not isinstance(error, Error):
            self.guests.error = error
        elif not self.has_raised and not isinstance(error, Error):
            traceback.print_exception(error)
        self.has_raised = True
        return error

    def __call__(self, inputs: Sequence[Any], sizes: list[int]) -> tuple[NDArray[np.uint8], float]:
        return self.as_caller(lambda: self._compute(inputs, sizes))

    def _compute(self, inputs: Sequence[Any], sizes: list[int]) -> tuple[NDArray[np.uint8], float]:
        arrays = self.arrays(inputs, sizes)
        try:
            result, seconds = self.call(arrays, max(sizes[3], 1))
        except BaseException as error:
            error.__dict__["lastbit_inputs"] = arrays
            self.noted(error)
            raise
        if library_of(result) is None and not isinstance(result, float) and not hasattr(result, "__dlpack__"):
            raise Error(f"returned {type(result).__name__} where an array is due")
        (bits, kind), due = bits_of(result), self.shapes(sizes)[-1]
        if kind != ("f32" if self.result == "tf32" else self.result):
            raise Error(f"returned {kind} where {self.result} is due (if that is meant, give both formats)")
        if [size for size in bits.shape if size != 1] != [size for size in due if size != 1]:
            raise Error(f"returned the shape {bits.shape} where {due} is due")
        return np.ascontiguousarray(bits).reshape(-1).view(np.uint8), seconds


class Elementwise(_Adapter):
    def __init__(self, what: str, kinds: list[str], result: str, device: str | None) -> None:
        # This comes before any call, which might change the data that it reaches.
        guests = _guests()
        self.code, self.constants = code_and_constants(what, _resolve(what), guests.shared_run if guests else None)
        self.arity = len(kinds)
        super().__init__(what, kinds, result, device, [64, 0, 0, 0])
        self.group = JAX_GROUP if self.library == "jax" else 1
        #: What the user declared each length to be a multiple of. The engine sets it.
        self.multiple = 1
        self.block = 1 << (18 if is_cpu(self.device) else 22)

    def shapes(self, sizes: list[int]) -> list[tuple[int, ...]]:
        return [(sizes[0],)] * (self.arity + 1)

    def _compute(self, inputs: Sequence[Any], sizes: list[int]) -> tuple[NDArray[np.uint8], float]:
        if sizes[0] % self.group == 0:
            return super()._compute(inputs, sizes)
        parts, start = [], 0
        for length in (-(-own // self.multiple) * self.multiple for own in JAX_LENGTHS):
            while start + length <= sizes[0]:
                each = zip(inputs, (dtype.itemsize for dtype in self.dtypes), strict=True)
                pieces = [data[start * size : (start + length) * size] for data, size in each]
                parts.append(super()._compute(pieces, [length, *sizes[1:]]))
                start += length
        return np.concatenate([result for result, _ in parts]), sum(seconds for _, seconds in parts)


class Product(_Adapter):
    def __init__(
        self, what: str, kind: str, result: str, device: str | None, abi: str | None, turned: list[bool]
    ) -> None:
        self.abi, self.turned = abi or self._guess(_resolve(what)), turned
        super().__init__(what, [kind] * (1 if self.abi == "sum" else 2), result, device, [16, 16, 16, 1])

    @staticmethod
    def _guess(target: Callable[..., Any]) -> str:
        for home, name in _published(target):
            if abi := OPERATIONS.get(f"{home}.{name}", OPERATIONS.get(name)):
                return abi
        try:
            inspect.signature(target).bind(None)
        except (TypeError, ValueError):
            return "mnk"
        return "sum"

    def shapes(self, sizes: list[int]) -> list[tuple[int, ...]]:
        m, n, k, _ = sizes
        vectors: dict[str, list[tuple[int, ...]]] = {
            "sum": [(k,), ()],
            "dot": [(k,), (k,), ()],
            "gemv": [(m, k), (k,), (m,)],
        }
        return vectors.get(self.abi, [(m, k), (k, n), (m, n)])

    def arrays(self, inputs: Sequence[Any], sizes: list[int]) -> list[Any]:
        each = zip(super().arrays(inputs, sizes), self.shapes(sizes), self.turned, strict=False)
        return [
            flat.reshape(shape[::-1]).T if turned and shape[1:] else flat.reshape(shape) for flat, shape, turned in each
        ]


def read_torch(path: str) -> list[tuple[str, str, tuple[int, ...], bytes]]:
    torch = load("torch", "a .pt file")

    def walk(value: Any, names: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        if isinstance(value, torch.Tensor):
            yield ".".join(names), value.dequantize() if value.is_quantized else value.to_dense()
        elif isinstance(value, bool | int | float | complex):
            yield ".".join(names), np.asarray(value)
        elif isinstance(value, Mapping | list | tuple):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from walk(item, (*names, str(key)))
        else:
            yield ".".join(names), repr(sorted(map(repr, value)) if isinstance(value, set) else value)

    def stored(value: Any) -> tuple[NDArray[Any], str]:
        return (np.frombuffer(value.encode(), np.uint8), "repr") if isinstance(value, str) else bits_of(value)

    try:
        found = [(name, *stored(value)) for name, value in walk(torch.load(path, "cpu", weights_only=True), ())]
    except Exception as error:
        raise Error(
            f"torch's safe loader does not read it; save only tensors, in dictionaries and lists ({error})"
        ) from error
    if len({name for name, _, _ in found}) < len(found):
        raise Error("two of its tensors have one name, once their keys are joined by dots; rename one")
    return [(name, kind, bits.shape, bits.tobytes()) for name, bits, kind in found]
