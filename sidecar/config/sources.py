"""Reads one source of settings, a file or the environment, into values by dotted key."""

import difflib
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin

from sidecar.config.settings import all_settings, repository_may_set
from sidecar.errors import BadSetting
from sidecar.text import decode

_PREFIX = "SIDECAR_"
# A proxy's credential, which must never travel with the settings.
_TOKEN_VARIABLE = "SIDECAR_TOKEN"
_ALIASES = {
    "ollama.url": ("CODEBRAIN_OLLAMA_URL", "OLLAMA_HOST"),
    "ollama.model": ("SIDECAR_MODEL", "CODEBRAIN_MODEL"),
    "knowledge.folder": ("BRAINY_KNOWLEDGE_ROOT",),
    "http.public_url": ("BRAINY_PUBLIC_BASE_URL",),
    "ollama.timeout": ("CODEBRAIN_TIMEOUT",),
}


@dataclass(frozen=True)
class Given:
    """A value, and the file or variable that gave it."""

    value: Any
    origin: str


@dataclass(frozen=True)
class Layer:
    values: Mapping[str, Given]
    warnings: tuple[str, ...] = ()


def variables_for(key: str) -> tuple[str, ...]:
    """The variables that set `key`, strongest first."""
    return (_PREFIX + key.replace(".", "_").upper(), *_ALIASES.get(key, ()))


def setting_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """The part of `environment` that is, or looks as if it were meant to be, a setting."""
    known = _known_variables()
    return {name: value for name, value in environment.items() if name in known or _misspelt_variable(name, known)}


def read_environment(environment: Mapping[str, str]) -> Layer:
    values = {}
    for key, field in all_settings():
        name = next((name for name in variables_for(key) if environment.get(name, "").strip()), None)
        if name is None:
            continue
        text = environment[name].strip()
        is_list = get_origin(field.annotation) is tuple
        values[key] = Given([item.strip() for item in text.split(",") if item.strip()] if is_list else text, name)
    known = _known_variables()
    warnings = [
        f"The variable {name} is not a setting; did you mean {meant}?"
        for name in environment
        if (meant := _misspelt_variable(name, known))
    ]
    return Layer(values, tuple(warnings))


def read_file(path: Path, *, trusted: bool) -> Layer:
    """The settings in `path`, if it exists. An untrusted file sets only what a repository may."""
    fields = dict(all_settings())
    values = {}
    warnings = []
    for key, value in _flatten(_parse(path, trusted), fields):
        if key not in fields:
            raise BadSetting(f"{path}: `{key}` is not a setting; did you mean `{_nearest_key(key, fields)}`?")
        if trusted or repository_may_set(fields[key]):
            values[key] = Given(value, str(path))
        else:
            warnings.append(
                f"{path}: `{key}` is ignored, since a repository may not set it; "
                "put it in ~/.config/sidecar/config.toml."
            )
    return Layer(values, tuple(warnings))


def _parse(path: Path, trusted: bool) -> dict[str, Any]:
    if not trusted and path.is_symlink() and not path.resolve().is_relative_to(path.parent):
        raise BadSetting(f"{path} is a link out of the repository; replace it with a plain file.")
    try:
        text = decode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise BadSetting(f"{path} cannot be read ({error.strerror}); fix or remove it.") from None
    if text is None:
        raise BadSetting(f"{path} is not a text file; fix or remove it.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"{path} is not valid TOML: {error}; fix that line.") from None


def _flatten(document: Mapping[str, Any], keys: Iterable[str]) -> Iterator[tuple[str, Any]]:
    sections = {key.partition(".")[0] for key in keys}
    for section, table in document.items():
        if isinstance(table, dict) and (table or section in sections):
            yield from ((f"{section}.{name}", value) for name, value in table.items())
        else:
            yield section, table


def _nearest_key(wrong: str, keys: Iterable[str]) -> str:
    def likeness(key: str) -> float:
        names = (wrong.lower().rpartition(".")[2], key.rpartition(".")[2])
        return 2 * difflib.SequenceMatcher(None, *names).ratio() + difflib.SequenceMatcher(None, wrong, key).ratio()

    return max(keys, key=likeness)


def _known_variables() -> list[str]:
    return [name for key, _ in all_settings() for name in variables_for(key)]


def _misspelt_variable(name: str, known: list[str]) -> str | None:
    if not name.startswith(_PREFIX) or name in known or name == _TOKEN_VARIABLE:
        return None
    own = [variable.removeprefix(_PREFIX) for variable in known if variable.startswith(_PREFIX)]
    close = difflib.get_close_matches(name.removeprefix(_PREFIX), own, n=1, cutoff=0.75)
    return _PREFIX + close[0] if close else None
