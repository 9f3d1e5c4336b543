"""Checks an answer against a caller's JSON schema or pattern. Nothing is fetched, and no match runs without a limit."""

import copy
import graphlib
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, cast

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from sidecar.errors import InvalidRequest
from sidecar.text import clip, one_line

_MOST_STEPS = 100_000
_LITERAL = r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]?"
_COMMENT = r"\(\?#(?:\\.|[^)\\])*\)?"
_TOKEN = re.compile(rf"{_LITERAL}|\{{(\d{{1,18}})(?:,\d*)?\}}|.", re.DOTALL)
# What the library passes over, without the verbose flag and with it.
_IGNORED = tuple(re.compile(rf"({_LITERAL})|{_COMMENT}{more}", re.DOTALL) for more in ("", r"|\s|#[^\n]*"))
_LONGEST = 10_000
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")
_DATA = ("const", "enum", "default", "examples")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_LARGEST_GUIDED_COUNT = 1000
_QUOTE_BYTES = 300


def compile_pattern(pattern: str, argument: str) -> "regex.Pattern[str]":
    if len(pattern) > _LONGEST or any(_unrolled_size(each.sub(r"\1", pattern)) > _MOST_STEPS for each in _IGNORED):
        raise InvalidRequest(f"A pattern in `{argument}` is too long or repeats too often; simplify it.")
    try:
        return regex.compile(pattern, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise InvalidRequest(f"A pattern in `{argument}` is not a regular expression ({error}); correct it.") from None
    finally:
        regex.purge()  # Even uncached, each pattern's text would be remembered for good.


def matches(pattern: "regex.Pattern[str]", text: str, deadline: float) -> bool:
    """Whether `pattern` stands anywhere in `text`. Other threads run meanwhile. Raises `TimeoutError`."""
    return pattern.search(text, timeout=time_left(deadline), concurrent=True) is not None


def time_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def _unrolled_size(pattern: str) -> int:
    """The library writes out counted repeats when it compiles, where no time limit applies."""
    groups = [0]
    last = 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            last *= max(int(token[1]), 1)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
        if last > _MOST_STEPS:
            return last
    return sum(groups)


class Schema:
    """`guide` is what Ollama may hold the model to. It lacks what Ollama cannot safely make into a grammar."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        """Raises `InvalidRequest` for a schema that no answer could be checked against."""
        self.given = dict(given)
        try:
            Draft202012Validator.check_schema({"$schema": given.get("$schema", "")})
            self._dialect = cast("Any", validators.validator_for(self.given, Draft202012Validator))
            self._dialect.check_schema(self.given, format_checker=None)
            parts = list(_parts(self.given))
            part_ids = set(map(id, parts))
            targets = {each: self._resolve(each, part_ids) for each in _references_in(self.given)}
        except SchemaError as error:
            raise InvalidRequest(f"`json_schema` is not a JSON schema ({_worded(error)}); correct it.") from None
        except ValueError:
            raise InvalidRequest("`$schema` in `json_schema` is not a URL; correct it, or leave it out.") from None
        except RecursionError:
            raise InvalidRequest("`json_schema` is nested too deeply; flatten it.") from None
        patterns = [each for part in parts for each in (part.get("pattern"), *_by_key_pattern(part))]
        self._patterns = {each: compile_pattern(each, "json_schema") for each in patterns if isinstance(each, str)}
        references = {each: _references_in(target) for each, target in targets.items()}
        self.guide = None if _has_cycle(references) else _guide_for(self.given)

    def fault_in(self, value: Any, deadline: float) -> str | None:
        """Raises `TimeoutError`."""

        def pattern(_: Any, wanted: str, instance: Any, __: Any) -> Iterator[ValidationError]:
            compiled = self._patterns.get(wanted) or compile_pattern(wanted, "json_schema")
            if isinstance(instance, str) and not matches(compiled, instance, deadline):
                yield ValidationError(f"{instance!r} does not match {wanted!r}")

        def reference(*arguments: Any) -> Any:
            time_left(deadline)
            return self._dialect.VALIDATORS["$ref"](*arguments)

        timed = validators.extend(self._dialect, {"pattern": pattern, "$ref": reference})  # type: ignore[no-untyped-call]
        try:
            error = best_match(timed(self._tamed(value, deadline), registry=Registry()).iter_errors(value))
        except (RecursionError, Unresolvable):
            raise InvalidRequest("A `$ref` in `json_schema` leads in a circle or nowhere; correct it.") from None
        except OverflowError:
            return "a number in it is too large to check"
        return None if error is None else f"it breaks the JSON schema ({_worded(error)})"

    def _resolve(self, reference: str, part_ids: set[int]) -> Any:
        """Only one of the schema's parts will do, since patterns anywhere else would run without a time limit."""
        shown = clip(one_line(reference), _QUOTE_BYTES)
        if not reference.startswith("#"):
            raise InvalidRequest(f"`json_schema` refers to {shown}, which is never fetched; put it under `$defs`.")
        try:
            target = Registry().resolver_with_root(DRAFT202012.create_resource(self.given)).lookup(reference).contents
        except (Unresolvable, ValueError, TypeError):
            raise InvalidRequest(f"`json_schema` refers to {shown}, which is not in it; correct the `$ref`.") from None
        if not isinstance(target, bool) and id(target) not in part_ids:
            raise InvalidRequest(f"`json_schema` refers to {shown}, which is not a schema; correct the `$ref`.")
        self._dialect.check_schema(target, format_checker=None)
        return target

    def _tamed(self, value: Any, deadline: float) -> dict[str, Any]:
        """A copy that gives the library no cause to run a caller's pattern through `re`, which cannot be stopped.

        `$schema` would switch back to the stock keywords. A pattern for keys becomes the list of keys that it matches.
        """
        schema = copy.deepcopy(self.given)
        keys = set(_keys_in(value))
        for part in list(_parts(schema)):
            part.pop("$schema", None)
            spelt_out = {}
            for number, (pattern, inner) in enumerate(_by_key_pattern(part).items()):
                found = [re.escape(key) for key in keys if matches(self._patterns[pattern], key, deadline)]
                spelt_out[rf"(?#{number})\A(?:{'|'.join(found) if found else '(?!)'})\Z"] = inner
            if spelt_out:
                part["patternProperties"] = spelt_out
        return schema


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema and every schema inside it."""
    if isinstance(schema, list):
        for each in schema:
            yield from _parts(each)
    elif isinstance(schema, dict):
        yield schema
        for key, inner in schema.items():
            if key not in _DATA:
                yield from _parts(list(inner.values()) if key in _NAMED_SCHEMAS and isinstance(inner, dict) else inner)


def _by_key_pattern(part: Mapping[str, Any]) -> dict[str, Any]:
    """Below an unknown keyword, anything may stand under this name."""
    found = part.get("patternProperties")
    return found if isinstance(found, dict) else {}


def _references_in(schema: Any) -> set[str]:
    return {str(part[key]) for part in _parts(schema) for key in _REFERENCES if key in part}


def _has_cycle(references: Mapping[str, set[str]]) -> bool:
    try:
        graphlib.TopologicalSorter(references).prepare()
    except graphlib.CycleError:
        return True
    return False


def _guide_for(schema: dict[str, Any]) -> dict[str, Any] | None:
    """A pattern that Ollama does not understand can take its whole server down, so it gets none."""
    if any("patternProperties" in part for part in _parts(schema)):
        return None
    guide = copy.deepcopy(schema)
    for part in list(_parts(guide)):
        part.pop("pattern", None)
        for key in _COUNTS:
            if isinstance(part.get(key), int) and part[key] > _LARGEST_GUIDED_COUNT:
                del part[key]
    return guide or None


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _keys_in(each)


def _worded(error: SchemaError | ValidationError) -> str:
    """The library puts the value first and the reason last, so a long message loses its middle."""
    # The patterns that it would quote are those of the tamed copy.
    message = re.sub(r"the regexes: '\(\?#0\).*", "`patternProperties`", one_line(error.message))
    if len(message) > _QUOTE_BYTES:
        message = f"{message[: _QUOTE_BYTES // 2]}…{message[-_QUOTE_BYTES // 2 :]}"
    return f"at {error.json_path}: {message}"
