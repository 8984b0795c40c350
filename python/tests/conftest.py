import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

#: The tests here import torch, JAX, SciPy or Dask, which the quick tier does not install.
FRAMEWORKS = Path(__file__).with_name("frameworks")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path == FRAMEWORKS and "not full" in config.getoption("markexpr") else None


def pytest_itemcollected(item):
    if item.path.is_relative_to(FRAMEWORKS):
        item.add_marker("full")


def failing_if_skipped_in_ci(report, node):
    if report.skipped and os.environ.get("CI") and not node.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"In CI, only a test that needs a GPU may be skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return failing_if_skipped_in_ci((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return failing_if_skipped_in_ci((yield), collector)


@pytest.fixture
def command(tmp_path):
    """Runs the `lastbit` script in the test's folder."""

    def run(*args):
        program = Path(sys.executable).with_name("lastbit")
        return subprocess.run([program, *args], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def figures():
    """A sweep's fields, without those that depend on its speed."""
    return lambda fields: {key: value for key, value in fields.items() if key not in ("run", "ns_per_call")}


@pytest.fixture
def no_temporary_folder(tmp_path, monkeypatch):
    """Makes any use of a temporary file fail, in Python and in Rust."""
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
