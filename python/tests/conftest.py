import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def command(tmp_path):
    def run(*args):
        program = Path(sys.executable).with_name("lastbit")
        return subprocess.run([program, *args], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def figures():
    return lambda fields: {key: value for key, value in fields.items() if key not in ("run", "ns_per_call")}
