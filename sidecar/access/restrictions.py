"""Remembers, beside the state, the local agents that have less than a new one would.

Local callers keep the code index and the model while the state cannot be read. This keeps out, even then, those whom
the owner had disabled or limited.
"""

import json
import logging
import threading
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from sidecar.access.directory import Principal, Registry
from sidecar.api.actors import Kind, Role
from sidecar.files import replace_file

_log = logging.getLogger(__name__)


class Restrictions:
    """Safe in any thread. The file is written only when what it holds has changed."""

    def __init__(self, file: Path, registry: Registry) -> None:
        self._file = file
        self._registry = registry
        self._one_change = threading.Lock()
        self._known: dict[str, Principal] = {}
        with suppress(OSError, ValueError, TypeError):
            for name, role, kind, *rest in json.loads(file.read_bytes()):
                self._known[str(name).casefold()] = Principal(name, Role(role), Kind(kind), *rest)
        registry.changed.subscribe(self._follow)

    def last_known(self, name: str) -> Principal | None:
        return self._known.get(name.casefold())

    def _follow(self) -> None:
        with self._one_change:
            principals = self._registry.current.principals
            restricted = {key: each for key, each in principals.items() if _is_restricted(each)}
            if not principals or restricted == self._known:
                return
            try:
                replace_file(
                    self._file, json.dumps([astuple(each) for each in restricted.values()]).encode(), mode=0o600
                )
            except OSError as error:
                _log.warning("%s cannot be saved, and is tried again at the next change: %s", self._file, error)
            else:
                self._known = restricted


def _is_restricted(principal: Principal) -> bool:
    as_new = Principal.new(principal.name, Role.AGENT, Kind.LOCAL, principal.created_at)
    return principal.kind is Kind.LOCAL and principal != as_new
