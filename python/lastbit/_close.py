"""Comparing tensors.

The engine first tries to prove that two are close, with room for any rounding in the original's own arithmetic. Where
it cannot, the original decides, so the verdict is always the original's at that tolerance.
"""

import array
import json
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from . import _native
from ._arrays import as_numpy, bits_of, kind_of, library_of
from ._result import Error, Result, Results

#: torch.testing's `rtol` and `atol`. It allows nothing for any other type.
DEFAULTS = {"f16": (1e-3, 1e-5), "bf16": (1.6e-2, 1e-5), "f32": (1.3e-6, 1e-5), "f64": (1e-7, 1e-7)}
#: The types that take another's.
PARTS = {"complex32": "f16", "complex64": "f32", "complex128": "f64"}
PARTS |= dict.fromkeys(["quint8", "quint2x4", "quint4x2", "qint8", "qint32"], "f32")


def _buffer(value: Any) -> tuple[Any, str]:
    bits, kind = bits_of(value)
    return bits if bits.ndim else bits.reshape(1), kind


def _check_whole(actual: Any, expected: Any) -> None:
    """Refuses what would be lost when two operands become plain arrays."""
    import numpy as np

    if _have_other_masks(actual, expected):
        raise Error("their masks differ; to compare the values, give both as `.filled(np.nan)`")
    for side in (actual, expected):
        if isinstance(side, list | tuple) and (floats := np.asarray(side)).dtype.kind == "f":
            # Under 2^20, integers are exact in f64, and further apart than its default tolerance.
            large = np.asarray(side, object)[abs(floats) >= 2**20]
            if any(isinstance(own, int | np.integer) for own in large):
                raise Error("a list mixes floats with large integers, which would not be exact; give each as an array")


def _have_other_masks(actual: Any, expected: Any) -> bool:
    import numpy as np

    masks = [np.ma.getmask(own) for own in (actual, expected)]
    return any(mask.any() for mask in masks) and not np.array_equal(*masks)


def diff(
    actual: Any,
    expected: Any,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    steps: int | None = None,
    exact: bool = False,
    truth: Any = None,
) -> Result:
    """Says whether two arrays agree, by how much, and what kind of difference they have, as the command does."""
    within = None if atol is None and rtol is None else (atol or 0.0, rtol or 0.0)
    if (within is not None) + (steps is not None) + exact > 1 or not all(0 <= part < math.inf for part in within or ()):
        raise Error("give one kind of tolerance: atol and rtol, which are finite and not negative, or steps, or exact")
    try:
        _check_whole(actual, expected)
        precise = None if truth is None else _buffer(truth)
        text, printed = _native.diff(_buffer(actual), _buffer(expected), precise, within, steps, exact)
    except ValueError as error:
        raise Error(str(error)) from None
    return Results(json.loads(printed), text).only()


def _is_dense(value: Any) -> bool:
    """Whether its elements are all that it holds, and are real numbers that both originals compare plainly."""
    if library_of(value) == "torch":
        torch = sys.modules["torch"]
        if (
            type(value) not in (torch.Tensor, torch.nn.Parameter)
            or value.layout != torch.strided
            or value.is_meta
            or value.is_nested
        ):
            return False
    elif library_of(value) != "jax" and type(value) is not sys.modules["numpy"].ndarray:
        return False
    kind = kind_of(value.dtype)
    return kind in ("f16", "bf16", "f32", "f64") or (kind[0] in "iu" and kind[1:].isdigit())


def _is_surely_close(
    actual: Any, expected: Any, rtol: Any, atol: Any, equal_nan: bool, shrinks_for: str | None = None
) -> bool:
    if not (_is_dense(actual) and _is_dense(expected) and actual.shape == expected.shape):
        return False
    (first, kind), (second, other) = _buffer(actual), _buffer(expected)
    # The order is free, so it may as well be that of the memory.
    axes = sorted(range(first.ndim), key=lambda axis: -abs(first.strides[axis]))
    are_numbers = isinstance(rtol, int | float) and isinstance(atol, int | float) and rtol + atol < math.inf
    return are_numbers and _native.surely_close(
        (first.transpose(axes), kind), (second.transpose(axes), other), atol, rtol, shrinks_for, equal_nan
    )


def _default_atol(expected: Any, format: str) -> float:
    """torch's `atol` for `format`, shrunk with these values if their RMS is under 1."""
    atol = DEFAULTS[format][1]
    if library_of(expected) == "torch":
        if expected.is_meta:
            return atol
        if expected.is_nested:
            expected = sys.modules["torch"].cat([part.reshape(-1) for part in expected.unbind()])
        elif expected.is_quantized:
            expected = expected.dequantize()
        elif expected.is_mkldnn:
            expected = expected.to_dense()
        elif expected.layout != sys.modules["torch"].strided:
            expected = (expected.coalesce() if expected.is_sparse else expected).values()
    try:
        return _native.default_atol(_buffer(expected), atol, format)
    except (Error, TypeError, ValueError, RuntimeError):
        # What cannot be read cannot be shown to be large.
        return 0.0


def _report(actual: Any, expected: Any, rtol: Any, atol: Any, error: AssertionError) -> str:
    """The engine's report. The original's message stands where that has nothing to say, or sees no fault."""
    with suppress(Error, TypeError, ValueError, RuntimeError):
        result = diff(actual, expected, atol=float(atol), rtol=float(rtol))
        return f"\n{result!r}" if result.mismatched else f"{error}\n\nIn f64, and with NaN equal to NaN:\n{result!r}"
    return str(error)


def _as_array(value: Any) -> Any:
    import numpy as np

    if library_of(value) is None and hasattr(value, "__dlpack__"):
        with suppress(BufferError, RuntimeError, TypeError):
            return np.from_dlpack(value)
        return sys.modules["torch"].from_dlpack(value) if "torch" in sys.modules else value
    if library_of(value) is None and not isinstance(value, str | bytes):
        with suppress(TypeError):
            return np.asarray(memoryview(value))
    return value


def assert_allclose(
    actual: Any,
    desired: Any,
    rtol: Any = 1e-7,
    atol: Any = 0,
    equal_nan: bool = True,
    err_msg: str = "",
    verbose: bool = True,
    *,
    strict: bool = False,
) -> None:
    """`numpy.testing.assert_allclose`, faster, and failing with the `diff` report."""
    __tracebackhide__ = True
    import numpy as np

    actual, desired = _as_array(actual), _as_array(desired)
    is_alike = not strict or getattr(actual, "dtype", 0) == getattr(desired, "dtype", 1)
    if is_alike and _is_surely_close(actual, desired, rtol, atol, equal_nan):
        return
    pair = as_numpy(actual), as_numpy(desired)
    try:
        np.testing.assert_allclose(*pair, rtol, atol, equal_nan, err_msg, verbose, **{"strict": True} if strict else {})
    except AssertionError as error:
        if not is_alike or np.ma.isMaskedArray(actual) or np.ma.isMaskedArray(desired):
            raise
        shown = desired if np.shape(pair[1]) else np.broadcast_to(pair[1], np.shape(pair[0]))
        message = _report(actual, shown, rtol, atol, error)
        raise AssertionError(message if err_msg in message else f"{err_msg}{message}") from None


def _without_torch(actual: Any, expected: Any, rtol: float, atol: float, equal_nan: bool, check_dtype: bool) -> None:
    """What torch would do with two arrays or numbers."""
    import numpy as np

    first, second = np.asarray(actual), np.asarray(expected)
    if first.dtype.kind in "OSUMm" or second.dtype.kind in "OSUMm":
        raise TypeError(f"cannot compare {type(actual).__name__} with {type(expected).__name__}")
    for what, is_checked in (("shape", True), ("dtype", check_dtype)):
        if is_checked and getattr(first, what) != getattr(second, what):
            raise AssertionError(f"The {what}s differ: {getattr(first, what)} and {getattr(second, what)}.")
    common = np.result_type(first, second)
    first, second = first.astype(common), second.astype(common)
    is_equal, inexact = first == second, np.dtype(np.float32) if common.kind in "biu" else common
    with np.errstate(all="ignore"):
        # Each step is rounded to the tensors' type, from f32 at the least.
        first, second, wide = first.astype(inexact), second.astype(inexact), np.promote_types(inexact, np.float32)
        error = abs(first - second)
        scaled = abs((second.astype(wide) * rtol).astype(inexact))
        allowed = (scaled.astype(np.empty(0, wide).real.dtype) + atol).astype(error.dtype)
        is_within = np.isfinite(error) & (error <= allowed) & (rtol + atol > 0)
        if not np.all(is_equal | is_within | (equal_nan & np.isnan(first) & np.isnan(second))):
            raise AssertionError("They are not close.")


def _operands(actual: Any, expected: Any) -> list[Any]:
    """To torch, an `array.array` or a flat `memoryview` is a sequence of Python's numbers, so its floats are f64."""
    import numpy as np

    def code(value: Any) -> str | None:
        is_flat_view = isinstance(value, memoryview) and value.ndim == 1 and len(value.format) == 1
        return value.typecode if isinstance(value, array.array) else value.format if is_flat_view else None

    pair, codes = [actual, expected], {code(actual), code(expected)}
    if codes <= {"f", "d"} and len(actual) == len(expected):
        return [np.asarray(own, np.float64) for own in pair]
    return [own if code(own) or isinstance(own, bytearray) else _as_array(own) for own in pair]


def _numbers(expected: Any) -> list[Any] | None:
    """The numbers in a list or in nested lists, if there is nothing else. They have one RMS, as an array's do."""
    if isinstance(expected, int | float | complex) or (library_of(expected) == "numpy" and not expected.shape):
        return [expected]
    if not isinstance(expected, Sequence) or isinstance(expected, str | bytes):
        return None
    numbers: list[Any] = []
    for item in expected:
        if (own := _numbers(item)) is None:
            return None
        numbers += own
    return numbers


def _leaves(actual: Any, expected: Any, place: str, data: Any) -> Any:
    """Each pair to compare, its place, and the expected data that it is part of, if that is more than itself."""
    actual, expected = _operands(actual, expected)
    kinds = [
        kind
        for kind in (Mapping, Sequence)
        if all(isinstance(own, kind) and not isinstance(own, str | bytes) for own in (actual, expected))
    ]
    if not kinds:
        yield actual, expected, place, data
        return
    own, other = (list(side) if kinds[0] is Mapping else list(range(len(side))) for side in (actual, expected))
    if set(own) != set(other):
        what = (
            f"keys differ: {set(own) ^ set(other)}"
            if kinds[0] is Mapping
            else f"lengths differ: {len(own)} and {len(other)}"
        )
        raise AssertionError(f"The {what}{' at ' + place if place else ''}.")
    data = _numbers(expected) if data is None else data
    for key in own:
        yield from _leaves(actual[key], expected[key], f"{place}[{key!r}]", data)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """`torch.testing.assert_close`, faster, and failing with the `diff` report. It works without torch too.

    With no tolerance given, torch's `atol` is multiplied by the expected values' RMS, if that is under 1.
    """
    __tracebackhide__ = True
    import numpy as np

    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    checks = {
        "check_device": check_device,
        "check_dtype": check_dtype,
        "check_layout": check_layout,
        "check_stride": check_stride,
    }

    # By the format, for the last list of numbers, which is kept so that no other is taken for it.
    shrunk: dict[str, tuple[Any, float]] = {}

    def compare(first: Any, second: Any, data: Any) -> None:
        if _have_other_masks(first, second):
            raise AssertionError("The masks differ.")
        dtypes = [own.dtype if hasattr(own, "dtype") else np.dtype(type(own)) for own in (first, second)]
        if all(isinstance(own, np.floating) for own in (first, second)):
            dtypes = [np.dtype(float)]
        kinds = [PARTS.get(kind, kind) for kind in map(kind_of, dtypes)]
        # The format with the looser default, if one is wanted.
        format = max((own for own in kinds if own in DEFAULTS and atol is None), key=DEFAULTS.__getitem__, default=None)
        tolerances = DEFAULTS[format] if format else (rtol or 0.0, atol or 0.0)
        is_plain = type(first) is type(second) and _is_dense(first) and first.dtype == second.dtype and not check_stride
        is_plain = is_plain and getattr(first, "device", 0) == getattr(second, "device", 0)
        if is_plain and _is_surely_close(first, second, *tolerances, equal_nan, format):
            return
        if format:
            values = second if data is None else data
            if format not in shrunk or shrunk[format][0] is not values:
                shrunk[format] = values, _default_atol(values, format)
            tolerances = tolerances[0], shrunk[format][1]
            # The first try had only a lower bound for the RMS.
            if is_plain and _is_surely_close(first, second, *tolerances, equal_nan):
                return
        libraries = {library_of(first), library_of(second)}
        is_foreign = "jax" in libraries or any(getattr(dtype, "isbuiltin", 1) == 2 for dtype in dtypes)
        try:
            if "torch" in libraries or ("torch" in sys.modules and not is_foreign):
                own = {
                    "allow_subclasses": allow_subclasses,
                    "rtol": tolerances[0] if format else rtol,
                    "atol": tolerances[1] if format else atol,
                    "equal_nan": equal_nan,
                    **checks,
                }
                # torch takes no array that runs backward.
                sides = [
                    side.copy() if min(getattr(side, "strides", ()), default=0) < 0 else side
                    for side in (first, second)
                ]
                sys.modules["torch"].testing.assert_close(*sides, **own)
            elif first is not None or second is not None:
                is_related = type(first) is type(second) or (
                    allow_subclasses and (isinstance(first, type(second)) or isinstance(second, type(first)))
                )
                is_mixed = isinstance(first, bool) != isinstance(second, bool)
                if (is_mixed or not is_related) and not all(
                    isinstance(own, int | float | complex) and not isinstance(own, bool) for own in (first, second)
                ):
                    raise TypeError(f"cannot compare {type(first).__name__} with {type(second).__name__}")
                if check_stride and getattr(first, "strides", 0) != getattr(second, "strides", 0):
                    raise AssertionError(f"The strides differ: {first.strides} and {second.strides}.")
                _without_torch(first, second, *tolerances, equal_nan, check_dtype)
        except AssertionError as error:
            is_about_values = "not close" in str(error) or "not equal" in str(error)
            raise AssertionError(
                _report(first, second, *tolerances, error) if is_about_values else str(error)
            ) from None

    place = ""
    try:
        for first, second, place, data in _leaves(actual, expected, "", None):
            compare(first, second, data)
            place = ""
    except AssertionError as error:
        message = f"{error}\n\nThe failure is at {place}." if place else str(error)
        raise AssertionError(message if msg is None else msg if isinstance(msg, str) else msg(message)) from None
