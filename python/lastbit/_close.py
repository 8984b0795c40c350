"""`assert_close` and `assert_allclose`, which stand in for torch's and NumPy's.

The engine first tries to prove that two tensors are close, with room for any rounding in the original's arithmetic.
Where it cannot, the original decides, so the verdict is always the original's at that tolerance.
"""

import array
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _native
from ._arrays import as_numpy, buffer_of, have_different_masks, kind_of, library_of
from ._diff import diff
from ._errors import Error


class Tolerance(NamedTuple):
    """NumPy also takes an array for either."""

    rtol: Any
    atol: Any


#: torch.testing's, by format. It allows no difference in any other.
DEFAULTS = {
    "f16": Tolerance(rtol=1e-3, atol=1e-5),
    "bf16": Tolerance(rtol=1.6e-2, atol=1e-5),
    "f32": Tolerance(rtol=1.3e-6, atol=1e-5),
    "f64": Tolerance(rtol=1e-7, atol=1e-7),
}
EXACT = Tolerance(rtol=0.0, atol=0.0)
#: The types that take a format's default.
TOLERATED_AS = {"complex32": "f16", "complex64": "f32", "complex128": "f64"}
TOLERATED_AS |= dict.fromkeys(["quint8", "quint2x4", "quint4x2", "qint8", "qint32"], "f32")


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
    actual: Any, expected: Any, tolerance: Tolerance, equal_nan: bool, default_format: str | None = None
) -> bool:
    """False means only that it could not be proved. With `default_format`, `atol` is its default, and so shrinks."""
    if not (_is_dense(actual) and _is_dense(expected) and actual.shape == expected.shape):
        return False
    rtol, atol = tolerance
    if not (isinstance(rtol, int | float) and isinstance(atol, int | float) and rtol + atol < math.inf):
        return False
    sides = [buffer_of(actual), buffer_of(expected)]
    # The elements may be compared in any order, and that of the memory is the fastest.
    axes = sorted(range(sides[0].bits.ndim), key=lambda axis: -abs(sides[0].bits.strides[axis]))
    first, second = (side._replace(bits=side.bits.transpose(axes)) for side in sides)
    return _native.surely_close(first, second, atol, rtol, default_format, equal_nan)


def _default_atol(expected: Any, format: str) -> float:
    """torch's `atol` for `format`, shrunk with these values if their RMS is under 1."""
    atol: float = DEFAULTS[format].atol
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
        return _native.default_atol(buffer_of(expected), atol, format)
    except (Error, TypeError, ValueError, RuntimeError):
        # What cannot be read cannot be shown to be large.
        return 0.0


def _report(actual: Any, expected: Any, tolerance: Tolerance, error: AssertionError) -> str:
    """The engine's report. The original's message stands where that has nothing to say, or sees no fault."""
    with suppress(Error, TypeError, ValueError, RuntimeError):
        result = diff(actual, expected, atol=float(tolerance.atol), rtol=float(tolerance.rtol))
        return f"\n{result!r}" if result.mismatched else f"{error}\n\nIn f64, and with NaN equal to NaN:\n{result!r}"
    return str(error)


def _as_array(value: Any) -> Any:
    """A DLPack object or a buffer as an array. Anything else stays as it is."""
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
    if is_alike and _is_surely_close(actual, desired, Tolerance(rtol, atol), equal_nan):
        return
    pair = as_numpy(actual), as_numpy(desired)
    try:
        np.testing.assert_allclose(*pair, rtol, atol, equal_nan, err_msg, verbose, **{"strict": True} if strict else {})
    except AssertionError as error:
        if not is_alike or np.ma.isMaskedArray(actual) or np.ma.isMaskedArray(desired):
            raise
        shown = desired if np.shape(pair[1]) else np.broadcast_to(pair[1], np.shape(pair[0]))
        message = _report(actual, shown, Tolerance(rtol, atol), error)
        raise AssertionError(message if err_msg in message else f"{err_msg}{message}") from None


def _compare_as_torch(actual: Any, expected: Any, tolerance: Tolerance, equal_nan: bool, check_dtype: bool) -> None:
    """What torch would do with two arrays or numbers."""
    import numpy as np

    rtol, atol = tolerance
    first, second = np.asarray(actual), np.asarray(expected)
    if first.dtype.kind in "OSUMm" or second.dtype.kind in "OSUMm":
        raise TypeError(f"cannot compare {type(actual).__name__} with {type(expected).__name__}")
    for what, is_checked in (("shape", True), ("dtype", check_dtype)):
        if is_checked and getattr(first, what) != getattr(second, what):
            raise AssertionError(f"The {what}s differ: {getattr(first, what)} and {getattr(second, what)}.")
    common = np.result_type(first, second)
    first, second = first.astype(common), second.astype(common)
    is_equal = first == second
    inexact = np.dtype(np.float32) if common.kind in "biu" else common
    with np.errstate(all="ignore"):
        # Each step is rounded to the tensors' type, from f32 at the least.
        wide = np.promote_types(inexact, np.float32)
        first, second = first.astype(inexact), second.astype(inexact)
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

    if {code(actual), code(expected)} <= {"f", "d"} and len(actual) == len(expected):
        return [np.asarray(side, np.float64) for side in (actual, expected)]
    return [side if code(side) or isinstance(side, bytearray) else _as_array(side) for side in (actual, expected)]


def _numbers(expected: Any) -> list[Any] | None:
    """The numbers in a list or in nested lists, if there is nothing else. They have one RMS, as an array's do."""
    if isinstance(expected, int | float | complex) or (library_of(expected) == "numpy" and not expected.shape):
        return [expected]
    if not isinstance(expected, Sequence) or isinstance(expected, str | bytes):
        return None
    numbers: list[Any] = []
    for item in expected:
        if (inner := _numbers(item)) is None:
            return None
        numbers += inner
    return numbers


class Leaf(NamedTuple):
    """Two things to compare, which may have come out of nested lists and dictionaries."""

    actual: Any
    expected: Any
    #: Such as `['layers'][3]`.
    place: str
    #: All the expected numbers of the list that it is in, if that holds only numbers.
    enclosing_numbers: list[Any] | None


def _leaves(actual: Any, expected: Any, place: str = "", numbers: list[Any] | None = None) -> Iterator[Leaf]:
    actual, expected = _operands(actual, expected)
    where = f" at {place}" if place else ""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if set(actual) != set(expected):
            raise AssertionError(f"The keys differ: {set(actual) ^ set(expected)}{where}.")
        keys = list(actual)
    elif all(isinstance(side, Sequence) and not isinstance(side, str | bytes) for side in (actual, expected)):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths differ: {len(actual)} and {len(expected)}{where}.")
        keys = list(range(len(actual)))
    else:
        yield Leaf(actual, expected, place, numbers)
        return
    numbers = _numbers(expected) if numbers is None else numbers
    for key in keys:
        yield from _leaves(actual[key], expected[key], f"{place}[{key!r}]", numbers)


@dataclass
class CloseCheck:
    """The settings of one `assert_close`, which it applies to each leaf."""

    #: None for the default.
    tolerance: Tolerance | None
    equal_nan: bool
    #: torch's other keywords.
    checks: dict[str, bool]
    #: By format, the last expected values whose default `atol` was worked out, with that. A list's leaves share it.
    last_atol: dict[str, tuple[Any, float]] = field(default_factory=dict)

    def compare(self, leaf: Leaf) -> None:
        import numpy as np

        actual, expected = leaf.actual, leaf.expected
        if have_different_masks(actual, expected):
            raise AssertionError("The masks differ.")
        dtypes = [side.dtype if hasattr(side, "dtype") else np.dtype(type(side)) for side in (actual, expected)]
        if all(isinstance(side, np.floating) for side in (actual, expected)):
            dtypes = [np.dtype(float)]
        default_format = None if self.tolerance else _format_with_loosest_default(dtypes)
        tolerance = DEFAULTS[default_format] if default_format else self.tolerance
        is_plain = self._is_plain(actual, expected)
        if is_plain and _is_surely_close(actual, expected, tolerance or EXACT, self.equal_nan, default_format):
            return
        if default_format:
            values = expected if leaf.enclosing_numbers is None else leaf.enclosing_numbers
            tolerance = Tolerance(DEFAULTS[default_format].rtol, self._default_atol(values, default_format))
            # The first try had only a lower bound for the RMS.
            if is_plain and _is_surely_close(actual, expected, tolerance, self.equal_nan):
                return
        libraries = {library_of(actual), library_of(expected)}
        # NumPy marks the types that other packages define, such as ml_dtypes, with 2.
        is_unknown_to_torch = "jax" in libraries or any(getattr(dtype, "isbuiltin", 1) == 2 for dtype in dtypes)
        try:
            if "torch" in libraries or ("torch" in sys.modules and not is_unknown_to_torch):
                self._ask_torch(actual, expected, tolerance)
            elif actual is not None or expected is not None:
                self._follow_torch(actual, expected, tolerance or EXACT)
        except AssertionError as error:
            # torch raises the same class for a wrong shape or type, about which a report has nothing to add.
            is_about_values = "not close" in str(error) or "not equal" in str(error)
            message = _report(actual, expected, tolerance or EXACT, error) if is_about_values else str(error)
            raise AssertionError(message) from None

    def _is_plain(self, actual: Any, expected: Any) -> bool:
        """Whether only their values could fail."""
        is_alike = type(actual) is type(expected) and _is_dense(actual) and actual.dtype == expected.dtype
        is_alike = is_alike and getattr(actual, "device", 0) == getattr(expected, "device", 0)
        return is_alike and not self.checks["check_stride"]

    def _default_atol(self, values: Any, format: str) -> float:
        if format not in self.last_atol or self.last_atol[format][0] is not values:
            self.last_atol[format] = values, _default_atol(values, format)
        return self.last_atol[format][1]

    def _ask_torch(self, actual: Any, expected: Any, tolerance: Tolerance | None) -> None:
        # torch takes no array that runs backward.
        sides = [
            side.copy() if min(getattr(side, "strides", ()), default=0) < 0 else side for side in (actual, expected)
        ]
        rtol, atol = tolerance or (None, None)
        sys.modules["torch"].testing.assert_close(*sides, rtol=rtol, atol=atol, equal_nan=self.equal_nan, **self.checks)

    def _follow_torch(self, actual: Any, expected: Any, tolerance: Tolerance) -> None:
        """Makes torch's checks where torch is not loaded, or cannot take these arrays."""
        is_subclass = isinstance(actual, type(expected)) or isinstance(expected, type(actual))
        is_related = type(actual) is type(expected) or (self.checks["allow_subclasses"] and is_subclass)
        is_one_bool = isinstance(actual, bool) != isinstance(expected, bool)
        are_numbers = all(
            isinstance(side, int | float | complex) and not isinstance(side, bool) for side in (actual, expected)
        )
        if (is_one_bool or not is_related) and not are_numbers:
            raise TypeError(f"cannot compare {type(actual).__name__} with {type(expected).__name__}")
        if self.checks["check_stride"] and getattr(actual, "strides", 0) != getattr(expected, "strides", 0):
            raise AssertionError(f"The strides differ: {actual.strides} and {expected.strides}.")
        _compare_as_torch(actual, expected, tolerance, self.equal_nan, self.checks["check_dtype"])


def _format_with_loosest_default(dtypes: list[Any]) -> str | None:
    formats = [TOLERATED_AS.get(kind, kind) for kind in map(kind_of, dtypes)]
    return max((format for format in formats if format in DEFAULTS), key=DEFAULTS.__getitem__, default=None)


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
    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    checks = {
        "allow_subclasses": allow_subclasses,
        "check_device": check_device,
        "check_dtype": check_dtype,
        "check_layout": check_layout,
        "check_stride": check_stride,
    }
    check = CloseCheck(None if atol is None else Tolerance(rtol, atol), equal_nan, checks)
    place = ""
    try:
        for leaf in _leaves(actual, expected):
            place = leaf.place
            check.compare(leaf)
            # A mismatch of keys or lengths names its own place.
            place = ""
    except AssertionError as error:
        message = f"{error}\n\nThe failure is at {place}." if place else str(error)
        raise AssertionError(message if msg is None else msg if isinstance(msg, str) else msg(message)) from None
