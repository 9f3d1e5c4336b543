"""The settings of a running daemon. They follow the files, and stay as they last were while a file is broken."""

import logging
from collections.abc import Mapping

from sidecar.client.location import Location
from sidecar.config.load import load_settings, settings_files
from sidecar.config.settings import Settings
from sidecar.config.sources import Given, setting_variables
from sidecar.errors import BadSetting
from sidecar.files import stamp_of

_log = logging.getLogger(__name__)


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
