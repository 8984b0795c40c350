"""Devices, which are named as torch names them: `cpu`, `cpu:0`, `cuda:1`."""

import sys
from typing import Any

from ._errors import DeviceError


def library_of_device(device: Any) -> str | None:
    """The library whose device object this is, if it is one."""
    for library, class_name in (("jax", "Device"), ("torch", "device")):
        if isinstance(device, getattr(sys.modules.get(library), class_name, ())):
            return library
    return None


def name_of(device: Any) -> str:
    if library_of_device(device) == "jax":
        return f"{device.platform}:{sys.modules['jax'].devices(device.platform).index(device)}"
    return str(device)


def is_cpu(name: str | None) -> bool:
    return name is None or name.partition(":")[0] == "cpu"


def jax_device(name: str) -> Any:
    platform, _, index = name.partition(":")
    try:
        return sys.modules["jax"].devices(platform)[int(index or 0)]
    except (RuntimeError, IndexError, ValueError) as error:
        known = ", ".join(map(name_of, sys.modules["jax"].devices()))
        raise DeviceError(f"JAX has no device {name}; choose one such as {known}") from error


def wait_for(values: list[Any]) -> None:
    """Waits until these arrays are computed, each on its own device."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    for value in values:
        if jax and isinstance(value, jax.Array):
            value.block_until_ready()
    if torch:
        for device in {value.device for value in values if isinstance(value, torch.Tensor)}:
            if device.type not in ("cpu", "meta"):
                torch.accelerator.synchronize(device)
