"""Finds the workers in the entry-point group. Each loads on first need, and one that is broken affects no other."""

import logging
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points

from sidecar.executors import Executor
from sidecar.text import clip, one_line
from sidecar.work.dispatch.worker import Services, Worker, WorkerUnavailable

_log = logging.getLogger(__name__)

GROUP = "sidecar.workers"


class Workers:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._loaded: dict[str, Worker | str] = {}

    async def names(self) -> list[str]:
        return await Executor.DISPATCH.run(lambda: sorted(self._declared))

    async def named(self, name: str) -> Worker:
        """Raises `WorkerUnavailable` if it is missing or broken."""
        if name not in self._loaded:
            self._loaded.setdefault(name, await self._load(name))
        worker = self._loaded[name]
        if isinstance(worker, str):
            raise WorkerUnavailable(worker)
        return worker

    @cached_property
    def _declared(self) -> dict[str, EntryPoint]:
        """No other package can take the name of a worker that ships with Sidecar."""
        own_last = sorted(entry_points(group=GROUP), key=lambda each: each.value.startswith("sidecar."))
        return {each.name: each for each in own_last}

    async def _load(self, name: str) -> Worker | str:
        names = await self.names()
        if name not in names:
            return f"There is no worker `{name}`; choose from {', '.join(names)}, or install it and restart the daemon."
        try:
            worker = (await Executor.DISPATCH.run(_imported, self._declared[name]))(self._services)
        except (Exception, SystemExit) as error:
            _log.warning("The worker %s could not be loaded", name, exc_info=True)
            cause = clip(one_line(repr(error)), 300)
            return f"The worker `{name}` could not be loaded ({cause}); mend its package, then restart the daemon."
        return worker


def _imported(entry: EntryPoint) -> type[Worker]:
    found = entry.load()
    if not (isinstance(found, type) and issubclass(found, Worker)):
        raise TypeError(f"{entry.value} is not a subclass of Worker")
    return found
