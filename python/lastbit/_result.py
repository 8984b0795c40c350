"""What all results share: attributes read from their JSON, their text, and their truth."""

import copy
import functools
import json
import operator
import types
import typing
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, Self, SupportsIndex, TypeVar, overload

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
        #: The report of its run, if that failed although each of its results passed.
        self._run_failure: str | None = None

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

    def _is_shard(self) -> bool:
        stretches = (self._fields.get("part") or {}).get("stretches", [])
        return any(count > 1 for _, count in (stretch["shard"] for stretch in stretches))

    def _hidden_failure(self) -> str:
        """Why it is no pass, where its own report does not say."""
        if self._fields.get("verdict") == "measured" and "status" not in self._fields:
            return "Nothing bounds these results, so there is nothing to pass."
        if self._is_shard():
            return "One shard cannot pass on its own; merge them all, or give executor= in place of shard=."
        return "" if self._run_failure is None else f"Its run failed:\n{self._run_failure}"

    def __bool__(self) -> bool:
        if self._is_shard() or self._run_failure is not None:
            return False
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
            raise AssertionError(f"{self!r}\n{self._hidden_failure()}".strip())

    def to_dict(self) -> dict[str, Any]:
        """The JSON's object."""
        return self._fields


R = TypeVar("R", bound=Result)


class Results(list[R], Generic[R]):
    """Several results, which print together as the command prints them. They are true only if all passed.

    An empty one is false. A slice, a copy, a sum or a multiple is `Results` too, since a plain list would be true.
    """

    #: What a run gave, and its report, which describes this list only while it holds just those results.
    _of_run: tuple[R, ...] = ()
    _run_text = "There are no results."

    @classmethod
    def of(cls, outcome: _native.Outcome, result_class: type[R]) -> Self:
        document = json.loads(outcome.json)
        each = zip(document["results"], outcome.result_texts, strict=True)
        results = cls(result_class(fields, text, document) for fields, text in each)
        if outcome.exit_status and all(results):
            for result in results:
                result._run_failure = outcome.text.strip()
        results._of_run = tuple(results)
        results._run_text = outcome.text.strip()
        return results

    def _holding(self, results: Iterable[R]) -> Self:
        other = type(self)(results)
        vars(other).update(vars(self))
        return other

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> R: ...
    @overload
    def __getitem__(self, index: slice, /) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> R | Self:
        return self._holding(super().__getitem__(index)) if isinstance(index, slice) else super().__getitem__(index)

    def copy(self) -> Self:
        return self._holding(self)

    # There is no `__radd__`: with one, `plain_list += results` would no longer change that list in place.
    def __add__(self, other: list[Any], /) -> "Results[Any]":
        return self._holding(super().__add__(other))

    def __mul__(self, count: SupportsIndex, /) -> Self:
        return self._holding(super().__mul__(count))

    __rmul__ = __mul__

    def __repr__(self) -> str:
        if len(self) == len(self._of_run) and all(map(operator.is_, self, self._of_run)):
            return self._run_text
        return "\n\n".join(map(repr, self)) or Results._run_text

    def __bool__(self) -> bool:
        return len(self) > 0 and all(_has_verdict(result) and result for result in self)

    def assert_pass(self) -> None:
        """Fails with the report unless all passed."""
        __tracebackhide__ = True
        if not all(map(_has_verdict, self)):
            raise UsageError("it holds something that has no verdict; put only whole results in it")
        if not self:
            reasons = dict.fromkeys(result._hidden_failure() for result in self)
            raise AssertionError("\n".join(filter(None, [repr(self), *reasons])))

    def only(self, advice: str = "take one by its index") -> R:
        """The result, if there is just one."""
        if len(self) != 1:
            raise UsageError(f"it gives {len(self)} results; {advice}")
        result = copy.copy(self[0])
        result._text = repr(self)
        return result


def _has_verdict(value: Any) -> bool:
    return isinstance(value, Result) and "verdict" in value.to_dict()


def _typed(value: Any, declared_type: Any) -> Any:
    """A field's value, with each of its objects as the class that is declared for it."""
    if isinstance(declared_type, types.UnionType):
        declared_type = typing.get_args(declared_type)[0]
    if isinstance(value, list):
        [item_type] = typing.get_args(declared_type) or [None]
        return [_typed(item, item_type) for item in value]
    result_class = Result if declared_type in (None, Any) else declared_type
    return result_class(value) if isinstance(value, dict) else value
