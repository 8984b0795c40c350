from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("source", "passes_in_ci"),
    [
        ("def test_a(): pytest.skip()", False),
        ("@pytest.mark.skipif(True, reason='')\ndef test_a(): pass", False),
        ("pytest.importorskip('absent')", False),
        ("@pytest.mark.gpu\ndef test_a(): pytest.skip()", True),
    ],
)
def test_in_ci_a_skipped_test_fails_unless_it_needs_a_gpu(pytester, monkeypatch, source, passes_in_ci):
    pytester.makeconftest(Path(__file__).with_name("conftest.py").read_text())
    pytester.makeini("[pytest]\nmarkers = gpu")
    pytester.makepyfile(test_a="import pytest\n" + source, test_b="def test_b(): pass")
    monkeypatch.delenv("CI", raising=False)
    assert pytester.runpytest("--assert=plain").ret == 0
    monkeypatch.setenv("CI", "true")
    assert (pytester.runpytest("--assert=plain").ret == 0) == passes_in_ci
