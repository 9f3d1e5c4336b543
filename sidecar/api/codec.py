"""Turns arguments and results into JSON, and results back into their types. It trusts the daemon to be right."""

import json
from collections.abc import Callable, Mapping
from dataclasses import field, fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints


def omitted(*, default: Any) -> Any:
    """A field that is left out of the JSON while it has its default."""
    return field(default=default, metadata={"omitted": True})


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        pairs = ((each, getattr(value, each.name)) for each in fields(value))
        return {
            each.metadata.get("alias", each.name): held
            for each, held in pairs
            if not ("omitted" in each.metadata and held == each.default)
        }
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    return dict(value) if isinstance(value, Mapping) else sorted(value)


def to_json_text(value: object, *, indent: int | None = None, only_ascii: bool = False) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, default=_plain, ensure_ascii=only_ascii, indent=indent, separators=separators)


def to_json(value: object) -> Any:
    """Plain dicts and lists."""
    return json.loads(to_json_text(value))


def from_json(kind: Any, data: Any) -> Any:
    return None if data is None else _reader(kind)(data)


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, inner = get_origin(kind), [each for each in get_args(kind) if each not in (NoneType, ...)]
    if origin in (Union, UnionType) and len(inner) == 1:
        return _reader(inner[0])
    if origin in (dict, Mapping):
        return lambda data: {from_json(inner[0], key): from_json(inner[1], held) for key, held in data.items()}
    if origin in (list, tuple, frozenset) and len(inner) == 1:
        return lambda data: origin(from_json(inner[0], each) for each in data)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return lambda data: kind(**{name: from_json(hints[name], data[name]) for name in hints.keys() & data.keys()})
    return kind if isinstance(kind, type) and issubclass(kind, Enum | Path) else lambda data: data
