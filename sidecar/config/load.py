"""Combines the sources of settings in their order of strength, and follows the files while the daemon runs."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from sidecar.api.daemon import ShownSetting
from sidecar.api.task_values import Mode
from sidecar.client.location import SETTINGS_NAME, Location
from sidecar.config.remembered import recalled, save_memory, update_memory
from sidecar.config.settings import LocalAgents, Settings, all_settings, is_secret
from sidecar.config.sources import Given, Layer, read_environment, read_file, setting_variables
from sidecar.errors import BadSetting
from sidecar.files import stamp_of

_CREDENTIALS = re.compile(r"://[^/]*@")
_TIGHTEST_FIRST: Mapping[str, tuple[str, ...]] = {
    "access.local_agents": tuple(LocalAgents),
    "tasks.minimum_mode": tuple(reversed(Mode)),
}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """Valid settings. `origins` has the keys that are not at their default."""

    settings: Settings
    origins: Mapping[str, str]
    warnings: tuple[str, ...]
    from_repository: frozenset[str]

    def described(self) -> dict[str, ShownSetting]:
        """Each setting's value and origin, fit to show: a secret is hidden, and a URL loses its credentials."""
        return {
            key: ShownSetting(_shown(self.settings.value_of(key), field), self.origins.get(key, "default"))
            for key, field in all_settings()
        }


def _shown(value: Any, field: FieldInfo) -> Any:
    if value and is_secret(field):
        return "(hidden)"
    return _CREDENTIALS.sub("://", value) if isinstance(value, str) else value


def settings_files(location: Location) -> tuple[Path, Path, Path]:
    """Weakest first: the user's file, the repository's, and the user's for this repository."""
    return (
        Path.home() / ".config" / "sidecar" / "config.toml",
        location.main / SETTINGS_NAME,
        location.state / "config.toml",
    )


def memory_file(location: Location) -> Path:
    return location.state / "remembered.json"


def load_settings(
    location: Location,
    environment: Mapping[str, str],
    *,
    remember: bool = False,
    flags: Mapping[str, Given] | None = None,
) -> Loaded:
    """The settings in force. With `remember`, the URL and model that variables gave are kept for the next start."""
    user, repository, own = settings_files(location)
    users = read_file(user, trusted=True)
    files = [users, _only_tightening(read_file(repository, trusted=False), users), read_file(own, trusted=True)]
    variables = read_environment(environment)
    from_files = {key: given for layer in files for key, given in layer.values.items()}
    memory = update_memory(memory_file(location), from_files, variables.values, environment)
    values = {**from_files, **recalled(memory), **variables.values, **(flags or {})}
    settings = _validate(values)
    if remember:
        save_memory(memory_file(location), memory)
    return Loaded(
        settings,
        {key: given.origin for key, given in values.items()},
        tuple(warning for layer in (*files, variables) for warning in layer.warnings),
        frozenset(key for key, given in values.items() if given.origin == str(repository)),
    )


def _only_tightening(repository: Layer, user: Layer) -> Layer:
    """The repository's settings, without those that would give agents more than the user's own file does."""
    values, warnings = dict(repository.values), list(repository.warnings)
    for key, levels in _TIGHTEST_FIRST.items():
        asked, allowed = values.get(key), user.values.get(key)
        if asked is None or allowed is None:
            continue
        looseness = [levels.index(_validate({key: each}).value_of(key)) for each in (asked, allowed)]
        if looseness[0] > looseness[1]:
            del values[key]
            warnings.append(
                f"{asked.origin}: `{key}` is ignored, since a repository may only tighten it, "
                f"and {allowed.origin} says `{allowed.value}`."
            )
    return Layer(values, tuple(warnings))


def _validate(values: Mapping[str, Given]) -> Settings:
    document: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, given in values.items():
        section, _, name = key.partition(".")
        document[section][name] = given.value
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2]))
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        reason = reason.replace("a valid tuple", 'a list, such as ["a", "b"]')
        raise BadSetting(f"{values[key].origin}: `{key}` is wrong: {reason}; fix or remove it.") from None


class LiveSettings:
    def __init__(
        self, location: Location, environment: Mapping[str, str], flags: Mapping[str, Given] | None = None
    ) -> None:
        """Raises `BadSetting`, since there are no good settings to fall back on yet."""
        self._location = location
        self._flags = flags
        self._variables = setting_variables(environment)
        self._stamps = self._current_stamps()
        self.loaded = load_settings(location, self._variables, remember=True, flags=self._flags)
        self._problem: str | None = None

    @property
    def current(self) -> Settings:
        return self.loaded.settings

    def problems(self) -> list[str]:
        return list(filter(None, [self._problem, *self.loaded.warnings]))

    def reload(self, variables: Mapping[str, str] | None = None) -> None:
        """Reads the files again if they have changed. `variables` replace those that the daemon started with."""
        stamps = self._current_stamps()
        if stamps == self._stamps and variables is None:
            return
        self._stamps = stamps
        variables = self._variables if variables is None else variables
        try:
            self.loaded = load_settings(self._location, variables, remember=True, flags=self._flags)
        except BadSetting as error:
            self._problem = f"{error} The last good settings stay in force."
            _log.warning("%s", self._problem)
        else:
            self._variables = dict(variables)
            self._problem = None

    def _current_stamps(self) -> list[object]:
        return [stamp_of(path, follow=True) for path in settings_files(self._location)]
