"""The digest of a callable's code, which `--resume` and `merge` go by, and the constants for a search."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lastbit._code_walk import CodeWalk

FILES = {
    "m.py": """
import functools, numpy as np, helpers.near
from table import TABLE
class Scale:
    def __call__(self, x): return x * 11
wrapped = np.vectorize(functools.lru_cache(lambda x: x + 12))
def f(x, scale=Scale()):
    import late
    return helpers.near.core(scale(x)) + late.g(x) + wrapped(x) + TABLE[0] + (x in {"a", "b", "c"})
""",
    "helpers/__init__.py": "",
    "helpers/near.py": "from . import far\ndef core(x): return getattr(far, 'h')(x) + 13",
    "helpers/far.py": "def h(x): return x + 14",
    "late.py": "import later\ndef g(x): return later.g(x)",
    "later.py": "def g(x): return x + 15",
    "table.py": "import numpy as np\nTABLE = np.loadtxt('table.txt', ndmin=1)",
    "table.txt": "16",
}


def write(folder, old="", new=""):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace(old, new))
    return folder


def test_any_change_that_a_callable_can_reach_changes_its_digest_and_nothing_else_does(tmp_path):
    def digest(folder, seed):
        script = "import m; from lastbit._code_walk import CodeWalk; print(CodeWalk(m.f).digest(with_data=True).hex())"
        environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=folder, env=environment, text=True).strip()

    first = digest(write(tmp_path / "here"), 1)
    assert first and first == digest(write(tmp_path / "there"), 2)
    for number in range(11, 17):
        assert digest(write(tmp_path / "here", str(number), "99"), 1) not in (first, ""), number


def scaled(factor):
    return lambda x: x * factor


def test_code_that_cannot_be_seen_has_no_digest():
    aliased = np.genfromtxt
    for target in (lambda x: eval("x"), lambda x: x * float(Path("k").read_text()), lambda x: x * aliased("k")):
        assert CodeWalk(target).digest(with_data=True) == b""


@pytest.mark.full
def test_resume_does_the_work_again_after_a_helper_changed(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    # It is slow enough to save its progress, and then dies for as long as the fuse is there.
    (tmp_path / "m.py").write_text(
        "import os, time, helper\ndef f(x):\n    time.sleep(0.02 * (len(x) > 1e5))\n"
        "    if os.path.exists('r.json') and os.path.exists('fuse'): os.abort()\n    return helper.core(x)"
    )
    (tmp_path / "helper.py").write_text("import numpy as np\ndef core(x): return np.sqrt(x)")
    (tmp_path / "fuse").touch()
    line = ("sweep", "py:m.f", "--fn=sqrt", "--range=1..4", "--limit=cr", "--threads=1", "--resume=r.json")
    assert command(*line).returncode == 2
    saved = (tmp_path / "r.json").read_text()
    assert json.loads(saved)["results"][0]["inputs"] > 0
    (tmp_path / "fuse").unlink()
    resumed = command(*line)
    assert resumed.returncode == 0 and "going on after" in resumed.stderr
    (tmp_path / "r.json").write_text(saved)
    (tmp_path / "helper.py").write_text(
        "import numpy as np\ndef core(x): return np.where(x == np.float32(1.0001) + np.float32(3e-5), x, np.sqrt(x))"
    )
    assert command(*line).returncode != 0


LIMIT = np.float32(4.25)


def test_constants_come_nearest_first_and_are_bounded():
    def helper(x):
        return x == float.fromhex("0x1.4p2")

    def target(x, default=2.25):
        return helper(x) + (x == 1.25) + (x == captured) + (x == LIMIT) + (x == np.pi) + default

    captured = 3.25
    assert CodeWalk(target).constants == [1.25, 2.25, 3.25, 4.25, np.pi, 5.0]
    assert len(CodeWalk(scaled(list(range(10_000)))).constants) == 256
