"""Each library's arrays, to and from their bits."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._devices import jax_device
from ._errors import DeviceError, InputError, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

LIBRARIES = ("numpy", "torch", "jax")


class Buffer(NamedTuple):
    """An array, as the native module takes one."""

    #: Unsigned integers, since the buffer protocol has no names for most formats. It has at least one dimension.
    bits: NDArray[Any]
    #: lastbit's name for the type of its elements.
    kind: str
    #: Whether the array itself has no dimensions.
    is_scalar: bool


def load(name: str, purpose: str) -> Any:
    """Imports a package that lastbit does not depend on."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UsageError(f"{purpose} needs {name}; install it") from error


def library_of(value: Any) -> str | None:
    """The library whose array this is, if it is one. No library is imported to find out."""
    for library, name in (("numpy", "ndarray"), ("numpy", "generic"), ("torch", "Tensor"), ("jax", "Array")):
        if isinstance(value, getattr(sys.modules.get(library), name, ())):
            return library
    return None


@functools.cache
def kind_of(dtype: Any) -> str:
    """lastbit's name for a type, such as `bf16` or `i32`; or else the library's."""
    name = str(getattr(dtype, "name", dtype)).removeprefix("torch.")
    if name == "bool" or name.removeprefix("u") in ("int8", "int16", "int32", "int64"):
        return "u8" if name == "bool" else name[0] + name.rpartition("t")[2]
    return (_native.format_names(name) or (name,))[0]


def dtype_of(kind: str, library: str) -> Any:
    """The library's type for one of lastbit's. tf32 is stored as f32."""
    import numpy as np

    _, aliases = _native.format_names("f32" if kind == "tf32" else kind) or ("", [])
    # A library knows a format by an alias such as `bfloat16`. Its `float` may not be the one that C means.
    names = ["int32"] if kind == "i32" else [alias for alias in aliases if "float" in alias and alias != "float"]
    if library == "torch":
        module = load("torch", "this")
    elif kind in ("i32", "f16", "tf32", "f32", "f64"):
        module = np
    else:
        module = load("ml_dtypes", f"{kind} in {library}")
    for name in names:
        if hasattr(module, name):
            return getattr(module, name) if library == "torch" else np.dtype(getattr(module, name))
    raise UsageError(f"{library} has no type for {kind}; choose another format")


def from_bytes(data: Any, dtype: Any, library: str, device: str | None) -> Any:
    """A flat array that shares these bytes, unless it is on another device or is JAX's."""
    if library == "torch":
        torch = sys.modules["torch"]
        try:
            return torch.frombuffer(data, dtype=dtype).to(device or torch.get_default_device())
        except (RuntimeError, AssertionError) as error:
            raise DeviceError(
                f"torch cannot use the device {device or torch.get_default_device()} ({error})"
            ) from error
    array = sys.modules["numpy"].frombuffer(data, dtype)
    if library == "numpy":
        return array
    jax = load("jax", "this")
    placed = jax.device_put(array, jax_device(device) if device else None)
    if placed.dtype != dtype:
        raise UsageError(
            f"JAX turns {dtype} into {placed.dtype}; set jax_enable_x64, or run it within jax.enable_x64()"
        )
    return placed


def bits_of(value: Any) -> tuple[NDArray[Any], str]:
    """An array's bits as unsigned integers, without a copy where they are in this machine's memory, and its kind.

    A complex number is two elements, along a last dimension.
    """
    import numpy as np

    if library_of(value) is None and hasattr(value, "__dlpack__"):
        try:
            value = np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError):
            value = load("torch", "a tensor that NumPy cannot take").from_dlpack(value)
    if library_of(value) == "torch":
        torch = sys.modules["torch"]
        value = value.detach().cpu().resolve_conj().resolve_neg()
        value = torch.view_as_real(value) if value.is_complex() else value
        size = value.element_size()
        return value.view(getattr(torch, f"int{8 * size}")).numpy().view(f"u{size}"), kind_of(value.dtype)
    array = np.asarray(value)
    if array.dtype.kind == "c":
        array = array[..., None].view(array.real.dtype)
    if array.dtype.hasobject or array.itemsize not in (1, 2, 4, 8):
        raise InputError(f"lastbit has no format for {array.dtype}")
    if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return array.view(f"u{array.itemsize}"), kind_of(array.dtype)


def buffer_of(value: Any) -> Buffer:
    bits, kind = bits_of(value)
    return Buffer(bits if bits.ndim else bits.reshape(1), kind, is_scalar=bits.ndim == 0)


def holds_mask(value: Any) -> bool:
    """Whether an array, or any in a list, has masked elements. Its bits do not say which those are."""
    import numpy as np

    if isinstance(value, list | tuple):
        return any(holds_mask(item) for item in value if not isinstance(item, float | int))
    return bool(np.ma.is_masked(value))


def have_different_masks(first: Any, second: Any) -> bool:
    import numpy as np

    masks = [np.ma.getmask(first), np.ma.getmask(second)]
    return any(mask.any() for mask in masks) and not np.array_equal(*masks)


def as_numpy(value: Any) -> Any:
    """Another library's tensor as NumPy's, with the same values. Anything else stays as it is."""
    import numpy as np

    if library_of(value) == "numpy" or not hasattr(value, "__dlpack__"):
        return value
    bits, kind = bits_of(value)
    if library_of(value) == "jax" or (library_of(value) == "torch" and not value.is_floating_point()):
        return np.asarray(value if library_of(value) == "jax" else value.detach().cpu().resolve_conj())
    if kind in ("f16", "f32", "f64") or kind[0] in "iu":
        return np.from_dlpack(value) if library_of(value) is None else bits.view(f"f{bits.itemsize}")
    return sys.modules["torch"].from_numpy(bits.copy()).view(dtype_of(kind, "torch")).float().numpy()
