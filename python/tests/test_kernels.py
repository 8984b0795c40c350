import lastbit
import numpy as np
import pytest
import torch


@pytest.mark.parametrize("kernel", [np.sum, np.matmul, torch.sum, torch.matmul])
def test_the_libraries_kernels_are_revealed_and_replayed(kernel):
    is_sum, random = kernel in (np.sum, torch.sum), np.random.default_rng(1)
    recipe = lastbit.reveal(kernel, 1001 if is_sum else (33, 47, 301))
    tensors = [random.normal(size=shape).astype(np.float32) for shape in ([1001] if is_sum else [(33, 301), (301, 47)])]
    if kernel in (torch.sum, torch.matmul):
        tensors = [torch.tensor(tensor) for tensor in tensors]
    assert lastbit.diff(lastbit.replay(recipe, *tensors), kernel(*tensors), exact=True).verdict == "identical"
    assert lastbit.replay(recipe, against=kernel).verdict == "pass"
    assert lastbit.diff(lastbit.replay("exact", *tensors), kernel(*tensors), steps=10**6).elements > 0


def test_a_users_kernel_is_audited_and_told_from_another():
    def chain(a, b):
        return np.cumsum(a[:, :, None] * b, axis=1)[:, -1] + 0

    assert lastbit.audit(chain, (4, 5, 30)).verdict == "pass"
    assert lastbit.audit(lambda a, b: a[:, 1:] @ b[1:], (4, 5, 30)).faults
    assert lastbit.replay(lastbit.reveal(chain, (4, 5, 30)), against=np.matmul).verdict == "fail"
    with pytest.raises(lastbit.Error, match="no recipe matches"):
        lastbit.reveal(lambda x: np.sort(x).sum(), 100)


def test_a_ladder_takes_callables():
    def wide(a, b):
        return (a.astype(float) @ b).astype(np.float32)

    steps = lastbit.tradeoff(np.matmul, (32, 32, 256), candidate=wide, step="split-k-2", budget="10ms")
    assert steps[0].vs_stock.identical == 1 and steps[-1].vs_exact.rms < steps[0].vs_exact.rms
    assert "match-stock" in repr(steps)


def test_a_read_past_the_end_meets_nan():
    def overreading(x):
        return x.sum() + 0 * np.lib.stride_tricks.as_strided(x, [len(x) + 1])[-1]

    assert lastbit.audit(np.sum, 30) and not lastbit.audit(overreading, 30)


def test_a_kernel_that_changes_its_input_fails():
    result = lastbit.audit(lambda a, b: (a @ b, a.__imul__(2))[0], (5, 7, 101))
    assert not result and "input-changed" in str(result.to_dict())


def test_a_librarys_other_sums_are_sums():
    assert lastbit.reveal(np.nansum, 101)
