import json
import os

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
        distributed.Client(cluster) as connected,
    ):
        yield connected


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


def test_a_suite_is_checked_on_a_cluster_from_its_own_folder(client, command, tmp_path):
    (tmp_path / "f.c").write_text("float f(float x) { return x * x * x; }")
    (tmp_path / "lastbit.toml").write_text(
        "[[function]]\nname = 'cube'\ntarget = 'f.c:f'\nfn = 'x^3'\nrange = '1..1.01'"
    )
    line = ("check", "--dask", client.scheduler.address, "--junit", "junit.xml")
    assert command("lock").returncode == command(*line).returncode == 0
    assert "cube" in (tmp_path / "junit.xml").read_text()
    (tmp_path / "f.c").write_text("float f(float x) { return x * x * x * 1.0001f; }")
    assert command(*line).returncode == 1
    refused = command(*line, "--shard=1/2")
    assert refused.returncode == 2 and "--shard" in refused.stderr
