"""Results as a page."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias, cast

from ._errors import UsageError
from ._kernels import Recipe
from ._options import FilePath, InMemory, request_of
from ._result import Result
from ._running import run

Reportable: TypeAlias = Result | Recipe | FilePath | Sequence["Reportable"]


def _document(results: list[Result]) -> str:
    """The JSON of one run, with just these of its results."""
    if results[0]._document is None:
        raise UsageError("that is a field of a result; give the whole result")
    return json.dumps({**results[0]._document, "results": [result.to_dict() for result in results]})


def _flattened(items: Iterable[Reportable]) -> Iterator[Result | Recipe | FilePath]:
    for item in items:
        if isinstance(item, Result | Recipe | str | os.PathLike):
            yield item
        elif isinstance(item, list | tuple):
            yield from _flattened(item)
        else:
            raise UsageError(f"a report takes results, recipes, paths and lists of them, not {type(item).__name__}")


def _sources(items: Iterable[Reportable]) -> Iterator[InMemory | FilePath]:
    # The results of one run stay together, since a page may show them in one table.
    runs = itertools.groupby(_flattened(items), lambda item: id(item._document if isinstance(item, Result) else item))
    for number, (_, group) in enumerate(runs, 1):
        members = list(group)
        if isinstance(first := members[0], Result):
            yield InMemory(f"result {number}", _document(cast(list[Result], members)))
        elif isinstance(first, Recipe):
            # The extension tells a recipe from results.
            yield InMemory(f"result-{number}.toml", first.text)
        else:
            yield first


def report(*results: Reportable, output: FilePath | None = None) -> str:
    """Writes results, recipes or their files to `output`, which ends in .html, .md or .svg. Gives the page's text.

    Lists of them may be given too. With no `output`, the text is Markdown.
    """
    files = list(_sources(results))
    outcome = run(request_of("report", {"files": files, "output": output}))
    return (outcome.markdown or "").strip() if output is None else Path(output).read_text("utf-8")
