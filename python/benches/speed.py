"""A sweep through `np.exp` beside the bare calls, and `assert_close` beside the originals."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable

import lastbit
import numpy as np
import torch

BLOCK = 1 << 18
CHECKS: dict[str, Callable[[torch.Tensor, torch.Tensor], None]] = {
    "lastbit": lastbit.assert_close,
    "numpy": lambda actual, expected: np.testing.assert_allclose(actual.numpy(), expected.numpy(), 1.3e-6, 1e-5),
    "torch": torch.testing.assert_close,
}


def bare(half: int) -> float:
    """The CPU seconds in the calls alone, on every second block."""
    bits, seconds = np.arange(BLOCK, dtype=np.uint32) + half * BLOCK, 0.0
    with np.errstate(all="ignore"):
        for _ in range(2**31 // BLOCK):
            start = time.perf_counter()
            np.exp(bits.view(np.float32))
            seconds += time.perf_counter() - start
            bits += 2 * BLOCK
    return seconds


def sweep() -> None:
    before, start = bare(0), time.process_time()
    assert lastbit.sweep(np.exp).exhaustive
    swept, alone = (time.process_time() - start) / 4.294967296, (before + bare(1)) / 4.294967296
    print(f"np.exp, CPU ns for each input: alone {alone:.2f}, swept {swept:.2f}, added {swept - alone:.2f}")


def close(name: str) -> None:
    expected = torch.empty(64 << 20).normal_()
    actual = expected * (1 + 2e-7)
    CHECKS[name](actual[:9], expected[:9])
    before, seconds = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    for _ in range(5):
        start = time.perf_counter()
        CHECKS[name](actual, expected)
        seconds.append(time.perf_counter() - start)
    extra = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    print(f"{name} on 256 MiB: {1000 * min(seconds):.0f} ms, {extra:.0f} MiB more")


if sys.argv[1:]:
    close(sys.argv[1])
else:
    for check in CHECKS:
        subprocess.run([sys.executable, __file__, check], check=True)
    sweep()
