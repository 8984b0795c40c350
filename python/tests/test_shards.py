import json
import os
from concurrent.futures import Future, ThreadPoolExecutor

import distributed
import lastbit
import numpy as np
import pytest


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
        ) as cluster,
        distributed.Client(cluster) as own,
    ):
        yield own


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


def test_a_dask_worker_may_be_killed_midway(client, figures, tmp_path):
    fuse = tmp_path / "fuse"

    def mortal(x):
        if len(x) > 2048 and 1.5 in x and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), 9)
        return np.tanh(x)

    single = lastbit.sweep(mortal, fn="tanh", range=(1, 2))
    fuse.touch()
    shared = lastbit.sweep(mortal, fn="tanh", range=(1, 2), executor=client, shards=8)
    assert not fuse.exists() and shared.exhaustive and figures(shared.to_dict()) == figures(single.to_dict())


def test_the_command_takes_a_scheduler(client, command, figures):
    def result(*options):
        ran = command("sweep", "tanhf", "--range", "0.1..0.5", "--limit=1", "--json", *options)
        assert ran.returncode == 1, ran.stderr
        return figures(json.loads(ran.stdout)["results"][0])

    assert result("--dask", client.scheduler.address) == result()
