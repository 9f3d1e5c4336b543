"""Remembers whether Ollama has ever had a model for this repository. Until then, agents are offered none."""

from contextlib import suppress
from pathlib import Path

from sidecar.model.service import Model
from sidecar.signals import Signal


class FirstContact:
    """Use it on the event loop. The file `marker` carries the fact past a restart, and through later outages."""

    def __init__(self, model: Model, marker: Path) -> None:
        self._marker = marker
        self.has_happened = marker.exists()
        self.happened: Signal[()] = Signal()
        model.found.subscribe(self._note)
        if model.was_found:
            self._note()

    def _note(self) -> None:
        if not self.has_happened:
            self.has_happened = True
            with suppress(OSError):
                self._marker.touch()
            self.happened.emit()
