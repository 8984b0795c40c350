"""Calling a Python callable for the engine: bytes go in as a library's arrays, and its result comes back as bytes."""

import contextvars
import functools
import itertools
import math
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import bits_of, dtype_of, from_bytes, library_of
from ._callables import current_callables, resolve
from ._code_walk import digest_and_constants
from ._devices import is_cpu, wait_for
from ._errors import DeviceError, Error, TargetError
from ._recognition import abi_of, likely_libraries, public_names
from ._threads import has_standard_arithmetic

T = TypeVar("T")

#: What NumPy does about floating-point errors unless told otherwise. A sweep meets them all, so it silences these.
NUMPY_DEFAULT_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}

#: JAX compiles anew for each length. So it is called on multiples of this,
JAX_GROUP = 2048
#: and an array of any other length is cut into pieces of these.
JAX_LENGTHS = (4097, 1000, 64, 63, 31, 15, 7, 3, 1)


class Returned(NamedTuple):
    """A call's result, and the time that one repeat took."""

    data: NDArray[np.uint8]
    seconds: float


class Shapes(NamedTuple):
    arguments: list[tuple[int, ...]]
    result: tuple[int, ...]


class Adapter:
    """Calls a target on arrays that it may keep or overwrite.

    In its methods, `sizes` is a function's number of inputs, or a kernel's M, N and K.
    """

    #: The sizes of a first call, on zeros, that finds out whose arrays the target takes.
    probe_sizes: Sequence[int]

    def __init__(self, name: str, input_formats: list[str], result_format: str, device: str | None) -> None:
        self.target = resolve(name)
        self.result_format = result_format
        self.callables = current_callables()
        self.has_raised = False
        self.is_thread_safe = any(public_names(self.target))
        #: A copy of the caller's context, if the target depends on nothing else, and so may run on any thread.
        self.context: contextvars.Context | None = None
        self._as_caller(lambda: self._prepare(input_formats, device))

    def __call__(self, inputs: Sequence[Any], sizes: Sequence[int], repeats: int) -> Returned:
        return self._as_caller(lambda: self._compute(inputs, sizes, max(repeats, 1)))

    def _shapes(self, sizes: Sequence[int]) -> Shapes:
        raise NotImplementedError

    def _as_caller(self, function: Callable[[], T]) -> T:
        """Runs `function` under the thread state of whoever asked for the run."""
        if self.context is not None:
            return self.context.copy().run(function)
        return self.callables.caller.call(function) if self.callables and self.callables.caller else function()

    def _prepare(self, input_formats: list[str], device: str | None) -> None:
        weights = getattr(self.target, "parameters", lambda: ())()
        self.device = device or next((str(weight.device) for weight in weights), None)
        self._choose_library(input_formats)
        if self.is_thread_safe and isinstance(self.target, np.ufunc) and has_standard_arithmetic():
            self.context = contextvars.copy_context()
        if self.library == "numpy" and not is_cpu(self.device):
            raise DeviceError(f"NumPy has no device {self.device}; if it takes tensors, say so with array=")
        scipy = ["scipy"] if any(name.module == "scipy.special" for name in public_names(self.target)) else []
        versions = [f"{library} {sys.modules[library].__version__}" for library in (*scipy, self.library)]
        self.origin = ", ".join(versions) + (f" on {self.device}" if self.device else "")

    def _choose_library(self, input_formats: list[str]) -> None:
        """Takes the first library whose arrays the target accepts."""
        chosen = self.callables.library if self.callables else None
        refusals: list[Exception] = []
        for library in [chosen] if chosen else likely_libraries(self.target):
            self.library = library
            try:
                self.dtypes = [dtype_of(format, library) for format in input_formats]
                self._probe()
            except (TypeError, AttributeError, Error) as error:
                refusals.append(error)
                continue
            except Exception:
                # It accepted the arrays, and objected only to their values or sizes.
                pass
            return
        if not isinstance(refusals[0], Error):
            self._record(refusals[0])
        raise refusals[0]

    def _probe(self) -> None:
        self._call_on_zeros(self.probe_sizes)

    def _call_on_zeros(self, sizes: Sequence[int]) -> Any:
        shapes = zip(self._shapes(sizes).arguments, self.dtypes, strict=True)
        zeros = [bytearray(math.prod(shape) * dtype.itemsize) for shape, dtype in shapes]
        return self._timed_call(self._arrays(zeros, sizes), 1)[0]

    def _arrays(self, inputs: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        typed = zip(inputs, self.dtypes, strict=False)
        return [from_bytes(data, dtype, self.library, self.device) for data, dtype in typed]

    def _timed_call(self, arrays: list[Any], repeats: int) -> tuple[Any, float]:
        with ExitStack() as stack:
            if np.geterr() == NUMPY_DEFAULT_ERRORS:
                stack.enter_context(np.errstate(all="ignore"))
            # From Python, the gradient mode is the caller's choice. The command has no such caller.
            if self.library == "torch" and not self.callables:
                stack.enter_context(sys.modules["torch"].no_grad())
            wait_for(arrays)
            start = time.perf_counter()
            for _ in range(repeats):
                result = self.target(*arrays)
            # JAX's inputs may have been donated to the call, and can then no longer be waited for.
            wait_for([result] if self.library == "jax" else [*arrays, result])
            return result, (time.perf_counter() - start) / repeats

    def _record(self, exception: BaseException) -> None:
        """Keeps the target's exception for the caller in Python, or shows the first to the command's user."""
        if self.callables:
            self.callables.exception = exception
        elif not self.has_raised:
            traceback.print_exception(exception)
        self.has_raised = True

    def _compute(self, inputs: Sequence[Any], sizes: Sequence[int], repeats: int) -> Returned:
        arrays = self._arrays(inputs, sizes)
        try:
            result, seconds = self._timed_call(arrays, repeats)
        except BaseException as exception:
            exception.__dict__["lastbit_inputs"] = arrays
            self._record(exception)
            raise
        if library_of(result) is None and not isinstance(result, float) and not hasattr(result, "__dlpack__"):
            raise TargetError(f"returned {type(result).__name__} where an array is due")
        bits, format = bits_of(result)
        if format != ("f32" if self.result_format == "tf32" else self.result_format):
            advice = "if that is meant, give both formats"
            raise TargetError(f"returned {format} where {self.result_format} is due ({advice})")
        expected_shape = self._shapes(sizes).result
        if [size for size in bits.shape if size != 1] != [size for size in expected_shape if size != 1]:
            raise TargetError(f"returned the shape {bits.shape} where {expected_shape} is due")
        return Returned(np.ascontiguousarray(bits).reshape(-1).view(np.uint8), seconds)


class FunctionAdapter(Adapter):
    """An elementwise function. The native module makes one, and reads its public attributes."""

    probe_sizes = (64,)

    def __init__(
        self, name: str, input_formats: list[str], result_format: str, device: str | None, length_multiple: int
    ) -> None:
        callables = current_callables()
        # This comes before any call, which might change the data that the target can reach.
        self.code_digest, self.constants = digest_and_constants(
            name, resolve(name), callables.sharded_run if callables else None
        )
        self.arity = len(input_formats)
        #: What the user declared each length to be a multiple of.
        self.length_multiple = length_multiple
        super().__init__(name, input_formats, result_format, device)
        #: The engine's usual calls have a multiple of `group` inputs, and at most `block`.
        self.group = JAX_GROUP if self.library == "jax" else 1
        self.block = 1 << (18 if is_cpu(self.device) else 22)

    def _shapes(self, sizes: Sequence[int]) -> Shapes:
        return Shapes([tuple(sizes)] * self.arity, tuple(sizes))

    def _compute(self, inputs: Sequence[Any], sizes: Sequence[int], repeats: int) -> Returned:
        [count] = sizes
        if count % self.group == 0:
            return super()._compute(inputs, sizes, repeats)
        parts: list[Returned] = []
        start = 0
        for least in JAX_LENGTHS:
            length = math.ceil(least / self.length_multiple) * self.length_multiple
            while (end := start + length) <= count:
                typed = zip(inputs, self.dtypes, strict=True)
                pieces = [data[start * dtype.itemsize : end * dtype.itemsize] for data, dtype in typed]
                parts.append(super()._compute(pieces, [length], repeats))
                start = end
        return Returned(np.concatenate([part.data for part in parts]), sum(part.seconds for part in parts))


@functools.lru_cache(maxsize=64)
def _kernel_shapes(abi: str, m: int, n: int, k: int) -> Shapes:
    match abi:
        case "sum":
            return Shapes([(k,)], ())
        case "dot":
            return Shapes([(k,), (k,)], ())
        case "gemv":
            return Shapes([(m, k), (k,)], (m,))
    return Shapes([(m, k), (k, n)], (m, n))


class KernelAdapter(Adapter):
    """A sum or a matrix product. The native module makes one, and reads its public attributes.

    A matrix that is stored transposed can be given in two ways. `matmul` takes B as a K by N view of that memory, and
    `F.linear` takes it as it is stored, N by K.
    """

    probe_sizes = (16, 16, 16)
    #: M, N and K all differ, so that a kernel accepts its operands in only one of those ways.
    unequal_sizes = (16, 32, 48)

    def __init__(
        self, name: str, format: str, out_format: str, device: str | None, abi: str | None, is_transposed: list[bool]
    ) -> None:
        self.abi = abi or abi_of(resolve(name))
        #: For A and for B.
        self.is_transposed = is_transposed
        self.is_given_as_stored: Sequence[bool] = (False, False)
        super().__init__(name, [format] * (1 if self.abi == "sum" else 2), out_format, device)

    def _shapes(self, sizes: Sequence[int]) -> Shapes:
        return _kernel_shapes(self.abi, *sizes)

    def _probe(self) -> None:
        if any(self.is_transposed):
            choices = [(False, True) if is_transposed else (False,) for is_transposed in self.is_transposed]
            for is_given_as_stored in itertools.product(*choices):
                self.is_given_as_stored = is_given_as_stored
                with suppress(Exception):
                    if self._call_on_zeros(self.unequal_sizes).shape == self._shapes(self.unequal_sizes).result:
                        return
            self.is_given_as_stored = (False, False)
        super()._probe()

    def _arrays(self, inputs: Sequence[Any], sizes: Sequence[int]) -> list[Any]:
        operands = super()._arrays(inputs, sizes)
        for index, shape in enumerate(self._shapes(sizes).arguments):
            if self.is_transposed[index] and len(shape) == 2:
                stored = operands[index].reshape(shape[::-1])
                operands[index] = stored if self.is_given_as_stored[index] else stored.T
            else:
                operands[index] = operands[index].reshape(shape)
        return operands
