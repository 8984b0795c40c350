"""Results as a page."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ._command import Guests, flags, run
from ._kernels import Recipe
from ._result import Error, Result, Results

Reportable = Result | Results | Recipe | str | os.PathLike[str]


def _saved(result: Result | Results | Recipe) -> tuple[str, str]:
    """A file's extension and its text."""
    if isinstance(result, Recipe):
        return "toml", result.text
    if isinstance(result, Results):
        return "json", json.dumps(result.document)
    if result._run is None:
        raise Error("that is a field of a result; give the whole result")
    return "json", json.dumps({**result._run, "results": [result.to_dict()]})


@contextmanager
def _paths(results: Iterable[Reportable]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, result in enumerate(results, 1):
            if isinstance(result, Result | Results | Recipe):
                extension, text = _saved(result)
                result = Path(folder, f"result-{number}.{extension}")
                result.write_text(text, "utf-8")
            paths.append(os.fspath(result))
        yield paths


def report(*results: Reportable, output: str | os.PathLike[str] | None = None) -> str:
    """Writes results, recipes or their files to `output`, which ends in .html, .md or .svg. Gives the page's text.

    With no `output`, that is Markdown.
    """
    with _paths(results) as paths:
        printed = run(["report", *flags({"output": output}), "--", *paths], Guests())[1]
    return repr(printed) if output is None else Path(output).read_text("utf-8")
