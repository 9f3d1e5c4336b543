"""The one way from an edge to a feature: checks an operation's arguments and permission, and runs its handler."""

import difflib
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from sidecar.api.operation import Call, Operation
from sidecar.errors import InvalidRequest

R = TypeVar("R")
A = TypeVar("A", bound=Operation[Any])

Admit = Callable[[Call, Operation[Any]], Awaitable[None]]


class Router:
    """Each of `features` has methods marked `@handler`. `admit` raises unless the caller may make that request."""

    def __init__(self, features: Iterable[object], admit: Admit | None = None) -> None:
        self._admit = admit
        self._handlers: dict[type[Operation[Any]], Callable[..., Any]] = {}
        for feature in features:
            for name, method in vars(type(feature)).items():
                if handled := getattr(method, "operation", None):
                    for operation in _with_subclasses(handled):
                        self._handlers.setdefault(operation, getattr(feature, name))
                    self._handlers[handled] = getattr(feature, name)
        self.operations = {each.spec.name: each for each in self._handlers if each.spec.name}

    async def run(self, call: Call, asked: Operation[R]) -> R:
        if self._admit is not None:
            await self._admit(call, asked)
        handler, executor = self._handlers[type(asked)], asked.spec.executor
        is_async = inspect.iscoroutinefunction(handler)
        result: R = await (handler(call, asked) if is_async else executor.run(handler, call, asked))
        return result


def _with_subclasses(operation: type[A]) -> Iterator[type[A]]:
    yield operation
    for subclass in operation.__subclasses__():
        yield from _with_subclasses(subclass)


@cache
def adapter_for(operation: type) -> TypeAdapter[Any]:
    return TypeAdapter(operation)


@cache
def _types_by_name(operation: type) -> dict[str, Any]:
    hints = get_type_hints(operation)
    return {each.metadata.get("alias", each.name): hints[each.name] for each in fields(operation)}


def parse(operation: type[A], given: Mapping[str, Any], label: str, known: Iterable[str] | None = None) -> A:
    """`label` names the operation for its caller, who may give only the `known` arguments, or by default any.

    A null counts as an argument left out, as some clients send it so.
    """
    kind: type = operation
    types = _types_by_name(kind)
    names = list(types if known is None else known)
    for name in given:
        if name not in names:
            close = difflib.get_close_matches(name, names, n=1)
            advice = f"did you mean `{close[0]}`?" if close else f"it takes {', '.join(names) or 'none'}."
            raise InvalidRequest(f"{label} has no argument `{name}`; {advice}")
    present = {name: _forgiven(value, types[name]) for name, value in given.items() if value is not None}
    try:
        return cast(A, adapter_for(kind).validate_python(present))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InvalidRequest(f"{label} needs the argument `{where}`.") from None
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise InvalidRequest(f"The argument `{where}` is wrong: {reason}." if where else f"{reason}.") from None


def _forgiven(value: object, kind: Any) -> object:
    """A choice comes in any letter case, and a list as one string or as a string that holds a JSON list."""
    origin, options = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if not isinstance(value, str):
        return value
    if origin in (Union, UnionType) and len(options) == 1:
        return _forgiven(value, options[0])
    if origin in (list, tuple):
        with suppress(ValueError, RecursionError):
            if isinstance(items := json.loads(value), list) and all(isinstance(each, str) for each in items):
                return items
        return [value]
    is_enum = origin is None and isinstance(kind, type) and issubclass(kind, StrEnum)
    choices = list(kind) if is_enum else options if origin is Literal else []
    return next((each for each in choices if str(each).lower() == value.strip().lower()), value)
