"""Nested dictionaries and lists of tensors, such as state dicts and torch's files, as flat lists of named ones."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from ._arrays import Buffer, buffer_of, holds_mask, library_of, load
from ._errors import InputError

#: A tensor; or the `repr` of a value that is no number, which must be the same on both sides.
Member: TypeAlias = Buffer | str


def _leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """An empty dictionary or list counts as a leaf, so that its key is not lost."""
    if isinstance(value, Mapping | list | tuple) and len(value) > 0:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*keys, str(key)))
    else:
        yield ".".join(keys), value


def masked_members(tensors: Any) -> dict[str, Any]:
    return {name: value for name, value in _leaves(tensors) if holds_mask(value)}


def _member(name: str, value: Any, is_from_file: bool) -> Member:
    if isinstance(value, Mapping | list | tuple):
        return "{}" if isinstance(value, Mapping) else "[]"
    if library_of(value) == "torch":
        return buffer_of(value.dequantize() if value.is_quantized else value.to_dense())
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise InputError(f"{name} is an integer of more than 64 bits; give it as a string, or leave it out")
    if library_of(value) or hasattr(value, "__dlpack__") or isinstance(value, bool | int | float | complex):
        try:
            return buffer_of(value)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    # Two objects of another class may differ where their `repr` does not. torch's safe loader makes only plain ones.
    if not (is_from_file or isinstance(value, str | bytes | None)):
        raise InputError(f"{name} is a {type(value).__name__}, which cannot be compared; leave it out")
    return repr(sorted(map(repr, value)) if isinstance(value, set) else value)


def flattened(tensors: Any, *, is_from_file: bool = False) -> list[tuple[str, Member]]:
    """Each name is the keys that lead to it, joined by dots."""
    members = [(name, _member(name, value, is_from_file)) for name, value in _leaves(tensors)]
    # Empty containers alone are nothing to compare, which the library refuses.
    if all(isinstance(value, Mapping | list | tuple) for _, value in _leaves(tensors)):
        return []
    if len({name for name, _ in members}) < len(members):
        raise InputError("two of its tensors have one name, once their keys are joined by dots; rename one")
    return members


def read_torch_file(path: str) -> Buffer | list[tuple[str, Member]]:
    """The native module calls this for a `.pt` file."""
    torch = load("torch", "a .pt file")
    try:
        saved = torch.load(path, "cpu", weights_only=True)
    except Exception as error:
        advice = "save only tensors, in dictionaries and lists"
        raise InputError(f"torch's safe loader does not read it; {advice} ({error})") from error
    match members := flattened(saved, is_from_file=True):
        case [("", Buffer() as tensor)]:
            return tensor
    return members
