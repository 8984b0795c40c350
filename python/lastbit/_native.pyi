import os
from typing import TypeAlias, final

from ._arrays import Buffer

# One array, a file, or named members.
Source: TypeAlias = Buffer | str | os.PathLike[str] | list[tuple[str, Buffer | str]]

__version__: str

@final
class CancelFlag:
    def cancel(self) -> None: ...

@final
class Outcome:
    exit_status: int
    json: str
    text: str
    result_texts: list[str]
    errors: list[BaseException]
    markdown: str | None
    array: tuple[bytearray, str, list[int]] | None

@final
class Request:
    def __new__(cls, json: str) -> Request: ...
    @staticmethod
    def from_options(verb: str, options: str) -> Request: ...
    def to_json(self) -> str: ...
    def comparing(self, actual: Source, expected: Source, truth: Source | None) -> Request: ...
    def with_tensors(self, tensors: list[Buffer | str | os.PathLike[str]]) -> Request: ...
    def shard(self, number: int, count: int) -> Request: ...
    def run(
        self,
        *,
        worker: list[str] | None,
        cancellation: CancelFlag | None,
        html: str | os.PathLike[str] | None = None,
        for_command: bool = False,
    ) -> Outcome: ...

def run_command(args: list[str], worker: list[str]) -> int: ...
def serve_if_worker() -> None: ...
def catalogue_name(name: str) -> str | None: ...
def format_names(name: str) -> tuple[str, list[str]] | None: ...
def surely_close(
    actual: Buffer,
    expected: Buffer,
    atol: float,
    rtol: float,
    shrinks_for: str | None,
    equal_nan: bool,
) -> bool: ...
def default_atol(expected: Buffer, atol: float, format: str) -> float: ...
