"""Remembers the model, state and remote that variables named, for the next start by an editor that strips variables.

A remembered value lapses when the settings files come to say something else of its key, or when its variable is set
to nothing. `ollama.authorization` is never written down.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sidecar.config.sources import Given, variables_for
from sidecar.files import replace_file

_KEYS = (
    *("ollama.url", "ollama.model", "ollama.ca_file"),
    *("state.url", "state.project", "state.member"),
    *("knowledge.remote", "knowledge.branch"),
)

Memory = dict[str, dict[str, Any]]


def update_memory(
    path: Path, from_files: Mapping[str, Given], from_variables: Mapping[str, Given], environment: Mapping[str, str]
) -> Memory:
    """What is to be remembered now, given what `path` holds from earlier starts."""
    earlier = _read(path)
    memory = {}
    for key in _KEYS:
        in_files = str(from_files[key].value) if key in from_files else None
        is_cleared = any(name in environment for name in variables_for(key) if name.startswith("SIDECAR_"))
        if key in from_variables:
            given = from_variables[key]
            memory[key] = {"value": given.value, "variable": given.origin, "in_files": in_files}
        elif key in earlier and earlier[key]["in_files"] == in_files and not is_cleared:
            memory[key] = earlier[key]
    return memory


def recalled(memory: Memory) -> dict[str, Given]:
    return {key: Given(kept["value"], f"{kept['variable']}, remembered") for key, kept in memory.items()}


def save_memory(path: Path, memory: Memory) -> None:
    if memory != _read(path):
        # A full disk must not keep the daemon from running on the settings that it has.
        with suppress(OSError):
            replace_file(path, json.dumps(memory).encode(), mode=0o600)


def _read(path: Path) -> Memory:
    try:
        stored = json.loads(path.read_bytes())
        names = ("value", "variable", "in_files")
        return {key: {name: stored[key][name] for name in names} for key in _KEYS if key in stored}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
