import doctest
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lastbit
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def test_results_and_recipes_make_a_page(tmp_path, no_temporary_folder):
    swept = lastbit.sweep(np.exp, format="f16", html=tmp_path / "exp.html")
    compared = lastbit.diff(np.arange(100.0), np.arange(100.0) + 1, truth=np.arange(100.0))
    page = lastbit.report(swept, compared, lastbit.reveal(np.sum, 100, one_shape=True), output=tmp_path / "all.html")
    assert all(words in page for words in ("py:numpy.exp", "actual is nearer", "The order of additions"))
    assert "<svg" in (tmp_path / "exp.html").read_text("utf-8")
    assert lastbit.report(swept).startswith("### py:numpy.exp")
    with pytest.raises(lastbit.Error, match="whole result"):
        lastbit.report(swept.worst)


def test_shards_make_the_page_of_the_whole(tmp_path, no_temporary_folder):
    with ThreadPoolExecutor(2) as pool:
        lastbit.sweep(np.exp, format="f16", executor=pool, shards=3, html=tmp_path / "exp.html")
    page = (tmp_path / "exp.html").read_text("utf-8")
    assert "65,536: every one" in page and "--shard" not in page


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/report.md"])
def test_the_manuals_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for block in blocks:
        exec(block, {"lastbit": lastbit, "np": np})


def test_the_manual_shows_real_output():
    text = (ROOT / "docs/python.md").read_text("utf-8")
    session = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(session, {}, "python.md", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted and not outcome.failed


def test_a_list_is_reported_as_its_items():
    first, second = lastbit.diff([1.0], [1.0]), lastbit.diff({"a": 1.0, "b": 2.0}, {"a": 1.0, "b": 3.0})
    assert lastbit.report([first, second]) == lastbit.report(first, second)
    with pytest.raises(lastbit.UsageError, match="not int"):
        lastbit.report([first, 1])
