"""A callable runs under its caller's thread state."""

import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import jax
import jax.numpy as jnp
import lastbit
import numpy as np
import pytest
import torch

VARIABLE, LOCAL = contextvars.ContextVar("variable", default=False), threading.local()


@contextmanager
def setting(setter):
    setter(True)
    try:
        yield
    finally:
        setter(False)


#: How to set some state, and how a callable sees it.
STATES = {
    "autocast": (lambda: torch.autocast("cpu", torch.bfloat16), lambda: torch.is_autocast_enabled("cpu")),
    "no_grad": (torch.no_grad, lambda: not torch.is_grad_enabled()),
    "inference": (torch.inference_mode, torch.is_inference_mode_enabled),
    "flushing": (lambda: setting(torch.set_flush_denormal), lambda: bool(np.float32([1e-40]).view("u4")[0] == 0)),
    "x64": (lambda: jax.enable_x64(True), lambda: jax.config.jax_enable_x64),
    "precision": (lambda: jax.default_matmul_precision("bfloat16"), lambda: jax.config.jax_default_matmul_precision),
    "errstate": (lambda: np.errstate(all="print"), lambda: np.geterr()["divide"] == "print"),
    "variable": (lambda: setting(VARIABLE.set), VARIABLE.get),
    "local": (lambda: setting(lambda on: setattr(LOCAL, "on", on)), lambda: getattr(LOCAL, "on", False)),
}


@pytest.mark.parametrize("name", STATES)
def test_every_call_sees_the_callers_state(name):
    enter, is_set = STATES[name]

    def seen(run):
        states = set()
        run(lambda x, *_: (states.add(bool(is_set())), x.sum() if _ == () and run is kernel else x)[1])
        return states

    def sweep(target):
        lastbit.sweep(target, fn="x", range=(1, 1.001), array="torch")

    def kernel(target):
        lastbit.reveal(target, 4, abi="sum", array="torch")

    def shards(target):
        with ThreadPoolExecutor(2) as pool:
            lastbit.sweep(target, fn="x", range=(1, 1.001), array="torch", executor=pool, shards=2)

    # No executor can know of a library's private threading.local.
    for run in (sweep, kernel) if name == "local" else (sweep, kernel, shards):
        assert seen(run) == {False}
        with enter():
            assert seen(run) == {True}


def test_autocast_is_what_is_measured():
    one = torch.ones(1, 1)
    with torch.autocast("cpu", torch.bfloat16):
        result = lastbit.sweep(lambda x: (x[:, None] @ one)[:, 0].float(), fn="x", range=(1, 1.01), array="torch")
    assert result.max_ulp == 32768


def test_the_libraries_own_functions_have_the_state_too():
    with jax.enable_x64(True):
        assert lastbit.sweep(jnp.sqrt, format="f64", range=(1, 1 + 1e-12), limit="cr")
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        lastbit.sweep(np.exp, range=(100, 100.001))
    with setting(torch.set_flush_denormal):
        assert not lastbit.sweep(np.sqrt, range="1e-40..1.01e-40", limit="cr")


def test_inputs_go_to_the_default_device():
    devices = set()
    with torch.device("meta"), pytest.raises(lastbit.Error):
        lastbit.sweep(lambda x: devices.add(x.device.type), fn="x", range=(1, 1), array="torch")
    assert devices == {"meta"}
