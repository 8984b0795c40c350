import lastbit
import ml_dtypes
import numpy as np
import pytest


@pytest.mark.parametrize("kernel", [np.sum, pytest.param(np.matmul, marks=pytest.mark.full)])
def test_numpys_kernels_are_revealed_and_replayed(kernel, no_temporary_folder):
    is_sum = kernel is np.sum
    random = np.random.default_rng(1)
    recipe = lastbit.reveal(kernel, 1001 if is_sum else (33, 47, 301))
    tensors = [random.normal(size=shape).astype(np.float32) for shape in ([1001] if is_sum else [(33, 301), (301, 47)])]
    assert lastbit.diff(lastbit.replay(recipe, *tensors), kernel(*tensors), exact=True).verdict == "identical"
    assert lastbit.replay(recipe, against=kernel).verdict == "pass"
    assert lastbit.diff(lastbit.replay("exact", *tensors), kernel(*tensors), steps=10**6).elements > 0


def test_a_users_kernel_is_audited_and_told_from_another():
    def chain(a, b):
        return np.cumsum(a[:, :, None] * b, axis=1)[:, -1] + 0

    assert lastbit.audit(chain, (4, 5, 30)).verdict == "pass"
    assert lastbit.audit(lambda a, b: a[:, 1:] @ b[1:], (4, 5, 30)).faults
    assert lastbit.replay(lastbit.reveal(chain, (4, 5, 30), one_shape=True), against=np.matmul).verdict == "fail"
    with pytest.raises(lastbit.UnmatchedError, match="no recipe matches"):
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


@pytest.mark.full
def test_a_librarys_other_sums_are_sums():
    assert lastbit.reveal(np.nansum, 101)


def test_a_tradeoff_takes_arrays_and_recipes_from_memory(no_temporary_folder):
    random = np.random.default_rng(0)
    a = random.normal(size=(8, 64)).astype(np.float32)
    b = random.normal(size=(4, 64)).astype(np.float32).T
    recipe = lastbit.reveal(np.matmul, (8, 4, 64), one_shape=True)

    def steps(a):
        return lastbit.tradeoff(np.matmul, tensors=(a, b), candidate=recipe, step="split-k-2,blocks-64", budget="1ms")

    found = steps(a)
    assert {(step.shape, step.data) for step in found} == {("8x4x64", "given")}
    assert found[-1].step == "recipe-0" and found[-1].vs_stock.identical == 1
    # It is these very values that are multiplied: only the product with zeros is exact.
    assert found[0].vs_exact.rms > 0 == steps(0 * a)[0].vs_exact.rms


def test_replay_takes_any_strides_and_gives_the_recipes_type(no_temporary_folder):
    a = np.arange(24).reshape(4, 6).astype(ml_dtypes.bfloat16)[::-2, ::2]
    b = np.arange(6).reshape(2, 3).astype(ml_dtypes.bfloat16).T
    product = lastbit.replay("exact", a, b, out_format="f32")
    assert product.dtype == np.float32 and np.array_equal(product, np.float32(a) @ np.float32(b))
    assert lastbit.replay("exact", a, b).dtype == ml_dtypes.bfloat16
    with pytest.raises(lastbit.InputError):
        lastbit.replay("exact", np.float64([0.1]), format="f32")


def test_alpha_of_zero_is_not_dropped():
    revealed = lastbit.reveal(np.matmul, (2, 2, 8), one_shape=True)
    recipe = lastbit.Recipe(revealed.text.replace("\nsteps =", '\nepilogue = "sum, unfused"\nsteps ='))
    a, b, c = (np.ones(shape, np.float32) for shape in [(2, 8), (8, 2), (2, 2)])
    assert lastbit.replay(recipe, a, b, c)[0, 0] == 9
    assert lastbit.replay(recipe, a, b, c, beta=0)[0, 0] == 8
    assert lastbit.replay(recipe, a, b, c, alpha=0)[0, 0] == 1


@pytest.mark.parametrize("shape", [pytest.param((3, 5, 7), marks=pytest.mark.full), (2, 2, 2)])
def test_a_transposed_matrix_is_given_in_the_way_that_the_kernel_takes_it(shape):

    def linear(x, weight):
        assert weight.flags.c_contiguous
        return x @ weight.T

    def matmul(a, b):
        assert b.flags.f_contiguous
        return a @ b

    assert lastbit.audit(linear, shape, layout="nt") and lastbit.audit(matmul, shape, layout="nt")
    assert lastbit.audit(linear, shape, layout="tt") and lastbit.audit(lambda a, b: a.T @ b, shape, layout="tn")
    assert not lastbit.audit(lambda x, weight: x @ weight[::-1].T, shape, layout="nt")


def test_masked_tensors_and_no_candidates_are_refused():
    masked = np.ma.array(np.float32([1, 2]), mask=[0, 1])
    for tensor in (masked, [masked]):
        with pytest.raises(lastbit.InputError, match="mask"):
            lastbit.replay("exact", tensor)
        with pytest.raises(lastbit.InputError, match="mask"):
            lastbit.tradeoff(np.sum, tensors=(tensor,))
    with pytest.raises(lastbit.UsageError, match="candidate= is empty"):
        lastbit.tradeoff(np.sum, 8, candidate=[])


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_a_callable_is_measured_in_its_tensors_format(dtype):
    seen = set()

    def total(x):
        seen.add(x.dtype.type)
        return x.sum()

    lastbit.tradeoff(total, tensors=(np.ones(32, dtype),), step="split-k-2", budget="1ms", unmatched=True)
    assert seen == {dtype}
    with pytest.raises(lastbit.UsageError, match="format="):
        lastbit.tradeoff(np.matmul, tensors=(np.eye(2, dtype=dtype), np.eye(2, dtype=np.float32)))


@pytest.mark.full
def test_several_shapes_give_several_results():
    pairs = [(2, 2, 1), (2, 2, 8)]
    for shapes in ("2x2x1,8", pairs, tuple(pairs), np.array(pairs), [[2, 2, 1], [2, 2, 8]]):
        results = lastbit.audit(np.matmul, shapes)
        assert results and [result.shape for result in results] == ["2x2x1", "2x2x8"]
    assert not lastbit.audit(lambda a, b: a[:, :4] @ b[:4], pairs)
    assert lastbit.audit(np.matmul, np.array([2, 2, 8])).shape == lastbit.audit(np.matmul, pairs[1:])[0].shape
    with pytest.raises(lastbit.UsageError, match="ambiguous"):
        lastbit.audit(np.matmul, [2, 2, 8])


def test_a_recipe_is_checked_at_several_shapes_and_its_path_is_a_candidate(tmp_path):
    def chain(x):
        return np.cumsum(x)[-1] + 0

    recipe = lastbit.reveal(chain, 32)
    results = lastbit.replay(recipe, against=chain, shape=[20, 32])
    assert results and len(results) == 2
    recipe.save(path := tmp_path / "mine.toml")
    assert "mine" in lastbit.tradeoff(chain, 32, candidate=path, step="split-k-2", budget="1ms")[-1].step
