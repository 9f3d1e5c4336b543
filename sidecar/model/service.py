"""The local model as the rest of Sidecar sees it: one object, used on one event loop.

A caller never waits behind background work or a back-off. Nothing is sent to Ollama unless someone asks or waits.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial

from sidecar.api.model import Health, Stall
from sidecar.model.errors import ModelBusy, ModelTrouble, ModelUnavailable, OutputCut
from sidecar.model.health import Backoff, Performance, Readiness
from sidecar.model.ollama.address import is_direct, shown_url, warnings_about
from sidecar.model.ollama.chat import chat, refuse_oversized
from sidecar.model.ollama.http import Transport
from sidecar.model.ollama.models import Installed, OllamaModels
from sidecar.model.queue import CallQueue
from sidecar.model.selection import Selection, select
from sidecar.model.values import DEFAULT_MODEL, CallPriority, Choice, ModelOptions, ModelRequest, Pacing, Reply
from sidecar.signals import Signal, wait_for

# While paused, Ollama keeps the model only this long after a call: enough that a batch does not load it for each item.
_PAUSED_KEEP_ALIVE_SECONDS = 2


class Model:
    """The chosen model behind its queue of calls, with what is known of its health."""

    def __init__(
        self, options: ModelOptions, pacing: Pacing | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._options = options
        self._pacing = pacing or Pacing()
        self._clock = clock
        self._transport = Transport()
        self._models = OllamaModels(self._transport)
        self._readiness = Readiness(self._pacing, clock)
        self._queue = CallQueue(max(1, options.concurrency), self._pacing.caller_grace, self._readiness.backoff_left)
        self._selected: tuple[Selection, float] | None = None
        self._performance: Performance | None = None
        self._last_used: str | None = None
        self.was_found = False
        self.found: Signal[()] = Signal()

    def configure(self, options: ModelOptions) -> None:
        """Takes effect from the next call. Background calls to an address that no longer applies start again."""
        if options == self._options:
            return
        if options.url != self._options.url:
            self._performance = None
            self._queue.interrupt_background()
        self._options = options
        self._selected = None
        self._queue.concurrency = max(1, options.concurrency)
        self._start_afresh()

    @property
    def stall(self) -> Stall | None:
        """As last seen; it asks Ollama nothing."""
        return Stall.PAUSED if self._queue.paused else self._readiness.stall

    async def choice(self) -> Choice:
        return (await self._selection()).choice

    async def wait_until_ready(self) -> Choice:
        """Returns when a background call is worth making: not paused, not backing off, and a model is there."""
        probes = Backoff(self._pacing.first_backoff, self._pacing.longest_probe_gap, self._clock)
        was_down = False
        news = asyncio.Event()
        with self._readiness.improved.subscribe(news.set):
            while True:
                news.clear()
                if self._queue.paused:
                    await wait_for(news, None)
                    continue
                try:
                    choice = await self.choice()
                except ModelUnavailable:
                    was_down = True
                    probes.fail()
                    await wait_for(news, probes.left())
                    continue
                if was_down:
                    was_down = False
                    self._found_reachable()
                if delay := self._readiness.backoff_left():
                    await wait_for(news, delay)
                elif not self._queue.paused:
                    return choice

    async def ask(
        self, request: ModelRequest, priority: CallPriority, on_progress: Callable[[int], None] | None = None
    ) -> Reply:
        """`on_progress` gets the output tokens so far, and starts from 1 again when an interrupted call reruns."""
        refuse_oversized(request, self._selected[0].choice.window if self._selected else self._options.window)
        retries = self._pacing.busy_retries if priority is CallPriority.CALLER else ()
        reply = await self._queue.run(priority, partial(self._attempt, request, on_progress, retries))
        if self._performance and self._performance.gpu_share is None:
            # The share can be read only while the model is loaded, which it may not be when someone asks for it.
            await self._measure(self._options, self._performance.choice)
        return reply

    async def health(self) -> Health:
        options = self._options
        timeout = self._pacing.health_timeout
        installed: list[Installed] | None = None
        selection: Selection | None = None
        try:
            installed = await self._models.installed(options, timeout)
            selection = await self._select(options, installed, timeout)
        except ModelUnavailable as failure:
            self._selected = None
            self._readiness.missing()
            problem: str | None = str(failure)
        else:
            problem = self._readiness.refusal()
            self._found_reachable()
        performance = await self._measure(options, selection.choice) if selection else None
        warnings = warnings_about(options)
        if selection and performance:
            warnings += selection.warnings + performance.warnings() + self._models.warnings(selection.choice.name)
        if went_wrong := None if problem else self._readiness.failure():
            warnings += (f"The last call failed: {went_wrong}",)
        return Health(
            name=selection.choice.name if selection else None,
            reachable=installed is not None,
            gpu_share=performance.gpu_share if performance and performance.is_loaded else None,
            installed=tuple(sorted(model.name for model in installed or ())),
            url=shown_url(options.url),
            window=selection.choice.window if selection else None,
            problem=problem,
            warnings=warnings,
            tokens_per_second=performance.tokens_per_second() if performance else None,
            paused=self._queue.paused,
            running=self._queue.running,
            waiting=self._queue.waiting,
            is_failing=bool(went_wrong),
        )

    async def pause(self) -> None:
        """Stops background calls and frees the GPU, unless others may be using it. It works with Ollama down too."""
        self._queue.paused = True
        if stopping := self._queue.interrupt_background():
            await asyncio.wait(stopping)
        if not is_direct(self._options.url):
            return
        with contextlib.suppress(ModelUnavailable):
            body = {"model": self._last_used or (await self.choice()).name, "keep_alive": 0, "stream": False}
            await self._transport.fetch(self._options, "/api/generate", body, timeout=self._pacing.probe_timeout)

    def resume(self) -> None:
        self._queue.paused = False
        self._start_afresh()

    async def pull(self, name: str | None, on_progress: Callable[[str, int, int], None]) -> str:
        """`on_progress` gets Ollama's status, then the bytes done and in all of the layer that it names."""
        options = self._options
        name = name or (options.model if options.model_trusted else None) or DEFAULT_MODEL
        await self._models.pull(options, name, on_progress)
        self._selected = None
        self._start_afresh()
        return name

    async def aclose(self) -> None:
        """Calls that still run or wait fail with `ModelUnavailable`."""
        await self._queue.aclose()
        self._transport.close()

    async def _attempt(
        self, request: ModelRequest, on_progress: Callable[[int], None] | None, retries: tuple[float, ...]
    ) -> Reply:
        """Runs in its slot of the queue, so a failure is on record before the next call is let in."""
        try:
            for delay in retries:
                with contextlib.suppress(ModelBusy):
                    return await self._call(request, on_progress)
                await asyncio.sleep(delay)
            return await self._call(request, on_progress)
        except (ModelUnavailable, ModelTrouble) as failure:
            self._selected = None
            self._readiness.failed(failure)
            raise
        except OutputCut:
            self._readiness.clear()
            raise

    async def _call(self, request: ModelRequest, on_progress: Callable[[int], None] | None) -> Reply:
        options = self._options
        selection = await self._selection()
        while options is not self._options:
            options = self._options
            selection = await self._selection()
        self._last_used = selection.choice.name
        keep_alive = _PAUSED_KEEP_ALIVE_SECONDS if self._queue.paused and is_direct(options.url) else None
        reply, seconds = await chat(self._transport, options, selection, request, on_progress, keep_alive)

        self._readiness.clear()
        self._performance_of(selection.choice).record(reply.output_tokens, seconds)
        return reply

    async def _selection(self) -> Selection:
        if self._selected:
            selection, when = self._selected
            if self._clock() - when < self._pacing.choice_lifetime:
                return selection
        options = self._options
        timeout = self._pacing.probe_timeout
        try:
            return await self._select(options, await self._models.installed(options, timeout), timeout)
        except ModelUnavailable:
            self._readiness.missing()
            raise

    async def _select(self, options: ModelOptions, installed: list[Installed], timeout: float) -> Selection:
        selection = await select(options, installed, partial(self._models.abilities, options, timeout=timeout))
        if options is self._options:
            self._selected = (selection, self._clock())
        self._readiness.found()
        self.was_found = True
        self.found.emit()
        return selection

    def _performance_of(self, choice: Choice) -> Performance:
        if self._performance is None or self._performance.choice != choice:
            self._performance = Performance(choice)
        return self._performance

    async def _measure(self, options: ModelOptions, choice: Choice) -> Performance:
        performance = self._performance_of(choice)
        with contextlib.suppress(ModelUnavailable):
            share = await self._models.gpu_share(options, choice.name, self._pacing.health_timeout)
            performance.is_loaded = share is not None
            if share is not None:
                performance.gpu_share = share
        return performance

    def _found_reachable(self) -> None:
        self._readiness.reachable()
        self._queue.review()

    def _start_afresh(self) -> None:
        self._readiness.clear()
        self._queue.review()
