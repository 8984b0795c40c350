"""Reading torch's `.pt` files, for the command's `diff`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import bits_of, load
from ._errors import InputError


def read(path: str) -> list[tuple[str, str, tuple[int, ...], bytes]]:
    """Each value's name, element type, shape and bytes. One that is no number is its text, of the type `repr`."""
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
        raise InputError(
            f"torch's safe loader does not read it; save only tensors, in dictionaries and lists ({error})"
        ) from error
    if len({name for name, _, _ in found}) < len(found):
        raise InputError("two of its tensors have one name, once their keys are joined by dots; rename one")
    return [(name, kind, bits.shape, bits.tobytes()) for name, bits, kind in found]
