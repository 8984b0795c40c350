"""What all results share: attributes read from their JSON, their text, and their truth."""

import functools
import json
import types
import typing
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from . import _native
from ._errors import UsageError

#: The verdicts that are a pass. One that only `measured` is not: nothing bounded it.
PASSES = ("pass", "identical", "equivalent", "faster", "slower", "tie")
#: The same for an entry of the lock, whose status says more than its sweep's verdict.
HOLDS = ("holds", "improved", "drifted")

_declared_fields = functools.cache(typing.get_type_hints)


class Result:
    """One result. It has the JSON's fields as attributes, and prints as the command does.

    It is true only if it passed. A field that has no verdict of its own, such as `worst`, is always true.
    """

    def __init__(self, fields: dict[str, Any], text: str | None = None, document: dict[str, Any] | None = None) -> None:
        self._fields = fields
        self._text = text
        #: The JSON of the whole run. A result that is a field of another has none.
        self._document = document

    # A type checker that saw this would accept any attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            declared = _declared_fields(type(self))
            fields = self.__dict__.get("_fields", {})
            key = name.removesuffix("_")
            if key in fields:
                return _typed(fields[key], declared.get(name))
            # The JSON leaves out some fields when they are empty.
            if name in declared:
                return [] if typing.get_origin(declared[name]) is list else None
            raise AttributeError(f"{type(self).__name__} has no `{name}`", name=name, obj=self)

    def __dir__(self) -> list[str]:
        return [*{*self._fields, *typing.get_type_hints(type(self))}, "assert_pass", "to_dict"]

    def __repr__(self) -> str:
        return repr(self._fields) if self._text is None else self._text.strip()

    def __bool__(self) -> bool:
        verdict = self._fields.get("verdict", "pass")
        if "status" in self._fields:
            return self._fields["status"] in HOLDS and verdict in (*PASSES, "measured")
        return verdict in PASSES

    def assert_pass(self) -> None:
        """Fails with the report unless it passed."""
        __tracebackhide__ = True
        if "verdict" not in self._fields:
            raise UsageError("that is a field of a result, and has no verdict; use the whole result")
        if not self:
            is_unbounded = self._fields["verdict"] == "measured"
            hint = "\nNothing bounds these results, so there is nothing to pass." if is_unbounded else ""
            raise AssertionError(f"{self!r}{hint}")

    def to_dict(self) -> dict[str, Any]:
        """The JSON's object."""
        return self._fields


R = TypeVar("R", bound=Result)


class Results(list[R], Generic[R]):
    """Several results, which print together as the command prints them. They are true only if all passed."""

    #: The JSON of the whole run.
    document: dict[str, Any]
    _text: str
    _exit_status: int

    @classmethod
    def of(cls, outcome: _native.Outcome, result_class: type[R]) -> Self:
        document = json.loads(outcome.json)
        each = zip(document["results"], outcome.result_texts, strict=True)
        results = cls(result_class(fields, text, document) for fields, text in each)
        results.document = document
        results._text = outcome.text
        results._exit_status = outcome.exit_status
        return results

    def __repr__(self) -> str:
        return self._text.strip()

    def __bool__(self) -> bool:
        return self._exit_status == 0 and len(self) > 0 and all(self)

    def assert_pass(self) -> None:
        """Fails with the report unless all passed."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(repr(self))

    def only(self) -> R:
        """The result, if there is just one."""
        if len(self) != 1:
            raise UsageError(f"it gives {len(self)} results; choose one, with fn=, name= or a single shape")
        return type(self[0])(self[0].to_dict(), self._text, self.document)


def _typed(value: Any, declared_type: Any) -> Any:
    """A field's value, with each of its objects as the class that is declared for it."""
    if isinstance(declared_type, types.UnionType):
        declared_type = typing.get_args(declared_type)[0]
    if isinstance(value, list):
        [item_type] = typing.get_args(declared_type) or [None]
        return [_typed(item, item_type) for item in value]
    result_class = Result if declared_type in (None, Any) else declared_type
    return result_class(value) if isinstance(value, dict) else value
