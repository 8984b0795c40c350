import functools

import jax
import numpy as np
import pytest
import torch
from lastbit._code_walk import CodeWalk


def scaled(factor):
    return lambda x: x * factor


def linear(factor):
    module = torch.nn.Sequential(torch.nn.Linear(1, 1, bias=False))
    torch.nn.init.constant_(module[0].weight, factor)
    return module


@pytest.mark.parametrize(
    "make",
    [
        scaled,
        linear,
        lambda factor: linear(factor).forward,
        lambda factor: functools.partial(np.multiply, factor),
        lambda factor: jax.jit(jax.vmap(jax.grad(scaled(factor)))),
        lambda factor: np.frompyfunc(scaled(factor), 1, 1),
        lambda factor: torch.no_grad()(scaled(factor)),
        lambda factor: np.polynomial.Polynomial([0, factor]),
    ],
)
def test_what_a_library_wraps_is_reached(make):
    first, again, other = (CodeWalk(make(factor)) for factor in (2.5, 2.5, 3.5))
    assert b"" != first.digest(with_data=True) == again.digest(with_data=True) != other.digest(with_data=True)
    assert 2.5 in first.constants
