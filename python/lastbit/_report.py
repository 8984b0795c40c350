"""Results as a page."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from ._errors import UsageError
from ._kernels import Recipe
from ._options import FilePath, InMemory, request_of
from ._result import Result, Results
from ._running import run

Reportable: TypeAlias = Result | Results[Any] | Recipe | FilePath


def _source(result: Reportable, number: int) -> InMemory | FilePath:
    if isinstance(result, Recipe):
        # The extension tells a recipe from results.
        return InMemory(f"result-{number}.toml", result.text)
    if isinstance(result, Results):
        return InMemory(f"result {number}", json.dumps(result.document))
    if not isinstance(result, Result):
        return result
    if result._document is None:
        raise UsageError("that is a field of a result; give the whole result")
    return InMemory(f"result {number}", json.dumps({**result._document, "results": [result.to_dict()]}))


def report(*results: Reportable, output: FilePath | None = None) -> str:
    """Writes results, recipes or their files to `output`, which ends in .html, .md or .svg. Gives the page's text.

    With no `output`, that is Markdown.
    """
    files = [_source(result, number) for number, result in enumerate(results, 1)]
    outcome = run(request_of("report", {"files": files, "output": output}))
    return (outcome.markdown or "").strip() if output is None else Path(output).read_text("utf-8")
