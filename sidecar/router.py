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

_OTHER_WORDS = {
    other: word
    for word, others in {
        "p1": "1 critical urgent",
        "p2": "2 high",
        "p3": "3 medium normal",
        "p4": "4 low",
        "claimed": "in_progress",
        "completed": "done",
        "cancelled": "canceled",
        "accept": "accepted approve approved",
        "reject": "rejected",
    }.items()
    for other in others.split()
}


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
            close = difflib.get_close_matches(name, [each for each in names if each not in given], n=1)
            advice = f"did you mean `{close[0]}`?" if close else f"it takes {', '.join(names) or 'none'}."
            raise InvalidRequest(f"{label} has no argument `{name}`; {advice}")
    forgiven = {name: _forgiven(value, types[name]) for name, value in given.items()}
    present = {name: value for name, value in forgiven.items() if value is not None}
    try:
        return cast(A, adapter_for(kind).validate_python(present))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InvalidRequest(f"{label} needs the argument `{where}`.") from None
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        advice = "".join(each.metadata.get("advice", "") for each in fields(operation) if each.name == where)
        message = f"The argument `{where}` is wrong: {reason}. {advice}" if where else f"{reason}."
        raise InvalidRequest(message.rstrip()) from None


def _forgiven(value: object, kind: Any) -> object:
    """Gives None for an empty string where no string can stand, as some clients leave an argument out so."""
    origin, options = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if origin in (Union, UnionType) and len(options) == 1:
        return _forgiven(value, options[0])
    if origin in (list, tuple):
        items = (_list_in(value) if value else None) if isinstance(value, str) else value
        return [_forgiven(each, options[0]) for each in items] if isinstance(items, list) else items
    is_enum = origin is None and isinstance(kind, type) and issubclass(kind, StrEnum)
    choices = list(kind) if is_enum else options if origin is Literal else []
    if kind is str or choices:
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        value = str(value) if type(value) is int else value
    if value == "" and (choices or kind in (int, float, bool)):
        return None
    return _chosen(value, choices) if choices and isinstance(value, str) else value


def _list_in(text: str) -> list[Any]:
    """A list comes as one string, or as a string that holds a list as JSON or Python writes it.

    Commas divide only plain words, such as tags and ids, since a path or a glob may hold one.
    """
    with suppress(ValueError, RecursionError):
        items = json.loads(text.replace("'", '"') if text.startswith("['") and '"' not in text else text)
        if isinstance(items, list) and all(isinstance(each, str) for each in items):
            return items
    words = [each.strip() for each in text.split(",")]
    return words if all(each.replace("-", "_").isidentifier() for each in words) else [text]


def _chosen(given: str, choices: Iterable[object]) -> object:
    """A choice comes in any letter case, with spaces or hyphens, or by another word for it."""
    word = _folded(given)
    by_word = {_folded(str(each)): each for each in choices}
    return by_word.get(word, by_word.get(_OTHER_WORDS.get(word, ""), given))


def _folded(word: str) -> str:
    return word.strip().lower().replace(" ", "_").replace("-", "_")
