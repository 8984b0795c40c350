from concurrent.futures import Future, ThreadPoolExecutor

import lastbit
import numpy as np
import pytest


def test_an_executor_gives_the_single_runs_result(figures):
    with ThreadPoolExecutor(2) as executor:
        for options in ({"range": (1, 2)}, {"format": "f64", "budget": 3e6}):
            shared = lastbit.sweep(np.tanh, executor=executor, shards=5, **options)
            assert figures(shared.to_dict()) == figures(lastbit.sweep(np.tanh, **options).to_dict())


def test_workers_with_other_bits_are_not_merged():
    factor = [1]

    class Uneven:
        def submit(self, task, *args):
            future = Future()
            future.set_result(task(*args))
            factor[0] = np.float32(1.0000001)
            return future

    with pytest.raises(lastbit.Error, match="results for a sample"):
        lastbit.sweep(lambda x: np.sqrt(x) * factor[0], fn="sqrt", range=(1, 2), executor=Uneven(), shards=2)


def test_a_callable_that_caches_code_and_counts_its_calls_is_still_one_callable():
    state = {"calls": 0.5}

    def lazy(x):
        state["calls"] += 1
        return state.setdefault("root", lambda x: np.sqrt(x))(x)

    with ThreadPoolExecutor(2) as executor:
        assert lastbit.sweep(lazy, fn="sqrt", range=(1, 1.1), limit="cr", executor=executor, shards=4)


def test_one_shard_is_no_pass(ulp, tmp_path):
    options = {"range": (1, 1.1), "limit": "cr"}
    assert lastbit.sweep(np.sqrt, shard="1/1", **options) and lastbit.sweep(np.sqrt, resume=tmp_path / "r", **options)
    shard = lastbit.sweep(np.sqrt, shard="1/2", **options)
    assert not shard
    with pytest.raises(AssertionError, match="One shard"):
        shard.assert_pass()
    with pytest.raises(lastbit.UsageError, match="shard="):
        lastbit.assert_ulp(np.sqrt, shard="1/2", **options)
    with pytest.raises(TypeError, match="shard"):
        ulp(np.sqrt, shard="1/2", **options)
