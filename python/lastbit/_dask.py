"""The command's `--dask`, for a cluster whose workers see the same files.

A request's paths are relative to the command's folder, and a Dask worker cannot change its own for one task. So each
shard runs this module as a program there, with the request on its standard input and the JSON on its output.
"""

import os
import signal
import subprocess
import sys
import uuid

from . import _native
from ._arrays import load
from ._errors import Error, ResourceError
from ._running import WORKER
from ._shards import MAX_SHARDS, map_shards

SHARDS_PER_THREAD = 4


def _run_shard(shard: _native.Request, folder: str, _identifier: str) -> str:
    """The identifier keeps Dask from taking this task for an equal one that it has done before."""
    program = [sys.executable, "-P", "-m", __name__]
    cwd = folder if os.path.isdir(folder) else None
    ran = subprocess.run(program, input=shard.to_json(), cwd=cwd, capture_output=True, encoding="utf-8")
    if ran.returncode:
        raise ResourceError(f"a shard's process ended with status {ran.returncode}: {ran.stderr.strip()}")
    return ran.stdout


def run_shards(address: str, request: _native.Request) -> list[str]:
    """Gives each shard's JSON. The native module calls this, and merges them."""
    # Ctrl-C then cancels the shards, where it would otherwise only end this process.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with load("distributed", "--dask").Client(address) as client:
            count = min(SHARDS_PER_THREAD * max(sum(client.nthreads().values()), 2), MAX_SHARDS)
            return map_shards(client, request, count, _run_shard, os.getcwd(), uuid.uuid4().hex)
    except Error:
        raise
    except Exception as error:
        raise ResourceError(str(error)) from error
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


if __name__ == "__main__":
    sys.path.append(os.getcwd())
    outcome = _native.Request(sys.stdin.buffer.read().decode()).run(worker=WORKER, cancellation=None, for_command=True)
    sys.stdout.buffer.write(outcome.json.encode())
