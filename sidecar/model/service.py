"""The local model as the rest of Sidecar sees it: one object, used on one event loop.

A caller never waits behind background work or a back-off. Nothing is sent to Ollama unless someone asks or waits.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sidecar.api.model import Health, Stall
from sidecar.client.location import data_folder
from sidecar.executors import Executor
from sidecar.model.callers import Callers
from sidecar.model.concurrency import CallsInFlight
from sidecar.model.errors import ModelBusy, ModelTimedOut, ModelTooLarge, ModelTrouble, ModelUnavailable, OutputCut
from sidecar.model.gpu import GIB, GpuMemory, find_gpu_memory
from sidecar.model.health import Backoff, Performance, Readiness
from sidecar.model.ollama.address import is_direct, shown_url, warnings_about
from sidecar.model.ollama.chat import ChatSetup, ThoughtTooLong, chat, refuse_oversized
from sidecar.model.ollama.error_messages import cannot_load
from sidecar.model.ollama.http import Transport
from sidecar.model.ollama.models import Installed, OllamaModels, Placement
from sidecar.model.queue import CallQueue
from sidecar.model.schema_use import SchemaUse
from sidecar.model.selection import Limits, Selection, Spill, find_model, model_to_pull, select
from sidecar.model.values import CallPriority, Choice, ModelOptions, ModelRequest, Pacing, Reply
from sidecar.signals import Signal, wait_for

# While paused, Ollama keeps the model only this long after a call: enough that a batch does not load it for each item.
_PAUSED_KEEP_ALIVE_SECONDS = 2
# Ollama's default. Background work is cut to fit a window that someone else loaded the model with, down to this.
_SMALLEST_SHARED_WINDOW = 4096


@dataclass
class _Question:
    """A request on its way, and how many tokens its present attempt has brought."""

    request: ModelRequest
    is_callers: bool
    on_progress: Callable[[int], None] | None
    tokens: int = 0

    def count(self, tokens: int) -> None:
        self.tokens = tokens
        if self.on_progress:
            self.on_progress(tokens)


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
        self._callers = Callers(data_folder() / "callers", options.url)
        self._queue = CallQueue(self._pacing, self._readiness.backoff_left, self._callers_elsewhere)
        self._in_flight = CallsInFlight()
        self._selected: tuple[Selection, float] | None = None
        self._performance: Performance | None = None
        self._last_used: str | None = None
        self._gpu_memory: asyncio.Future[GpuMemory | None] | None = None
        self._placement: tuple[Choice, Placement, float] | None = None
        self._spill: tuple[Spill, float] | None = None
        self._own_window = 0
        self._is_on_trial = False
        self.is_on_fallback = False
        self.was_found = False
        self.found: Signal[()] = Signal()
        self._set_concurrency()

    @property
    def concurrency(self) -> int:
        """How many calls may run at once now."""
        return self._queue.concurrency

    def configure(self, options: ModelOptions) -> None:
        """Takes effect from the next call. Background calls to an address that no longer applies start again."""
        if options == self._options:
            return
        if options.url != self._options.url:
            self._performance = self._placement = None
            self._callers = Callers(data_folder() / "callers", options.url)
            self._queue.interrupt_background()
        self._options = options
        self._selected = self._spill = None
        self._set_concurrency()
        self._start_afresh()

    @property
    def stall(self) -> Stall | None:
        """As last seen; it asks Ollama nothing."""
        return Stall.PAUSED if self._queue.paused else self._readiness.stall

    async def choice(self) -> Choice:
        return (await self._selection()).choice

    async def room(self) -> int:
        """How many tokens a request and its answer should take, for work that can be cut to any size."""
        setup = await self._setup(self._options, await self._selection())
        window = setup.selection.choice.window
        shared = setup.loaded_window - setup.thinking_tokens
        return min(window - setup.thinking_tokens, shared if shared >= _SMALLEST_SHARED_WINDOW else window)

    async def schema_use(self, job: str) -> SchemaUse:
        """A model may keep to the form of one `job` and not of another."""
        return self._performance_of(await self.choice()).schema_use[job]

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
        question = _Question(request, priority is CallPriority.CALLER, on_progress)
        reply = await self._queue.run(priority, partial(self._attempt, question), lambda: question.tokens > 0)
        if self._selected and self._selected[0].choice.name == reply.model:
            await self._see_whether_it_fits(self._selected[0])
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
        performance = self._performance_of(selection.choice) if selection else None
        if selection:
            await self._look_at(options, selection.choice, lifetime=0)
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

    async def model_to_pull(self) -> tuple[str, str | None]:
        """The user's own choice, or else a model that fits the GPU, with the reason."""
        options = self._options
        if options.model and options.model_trusted:
            return options.model, None
        installed = await self._models.installed(options, self._pacing.probe_timeout)
        return model_to_pull(await self._memory(options), options.window, installed)

    async def pull(self, name: str, on_progress: Callable[[str, int, int], None]) -> None:
        """`on_progress` gets Ollama's status, then the bytes done and in all of the layer that it names."""
        await self._models.pull(self._options, name, on_progress)
        self._selected = None
        self._start_afresh()

    async def for_trial(self, name: str | None) -> "Model":
        """Another object for the model in use, or a local one by `name`. All background work waits for its calls."""
        options = self._options
        options = replace(options, model=name or (await self.choice()).name, model_trusted=True, concurrency=1)
        trial = Model(options, self._pacing, self._clock)
        trial._is_on_trial = True
        trial._queue.paused = self._queue.paused
        installed = find_model(options.model or "", await self._models.installed(options, self._pacing.probe_timeout))
        if installed is None:
            raise ModelUnavailable(f"The model {name} is not installed; run `sidecar model pull {name}`.")
        if installed.remote and installed.name != (await self.choice()).name:
            raise ModelUnavailable(f"{name} runs in the cloud, and gets your code only if your own settings name it.")
        return trial

    async def aclose(self) -> None:
        """Calls that still run or wait fail with `ModelUnavailable`."""
        await self._queue.aclose()
        self._transport.close()

    async def _attempt(self, question: _Question) -> Reply:
        """Runs in its slot of the queue, so a failure is on record before the next call is let in."""
        try:
            for delay in self._pacing.busy_retries if question.is_callers else ():
                with contextlib.suppress(ModelBusy):
                    return await self._call(question)
                await asyncio.sleep(delay)
            return await self._call(question)
        except (ModelUnavailable, ModelTrouble) as failure:
            self._selected = None
            self._readiness.failed(failure)
            raise
        except OutputCut:
            self._readiness.clear()
            raise
        finally:
            question.tokens = 0
            self._set_concurrency()

    async def _call(self, question: _Question) -> Reply:
        options = self._options
        selection = await self._selection()
        setup = await self._setup(options, selection)
        if options is not self._options:
            return await self._call(question)
        self._last_used = selection.choice.name
        try:
            reply = await self._chat(options, setup, question)
        except ThoughtTooLong:
            self._performance_of(selection.choice).always_thinks = True
            return await self._call(question)
        except ModelTooLarge:
            self._note_spill(selection, 0)
            if (await self._selection()).model.size >= selection.model.size:
                # Where nothing loads, memory may be short only for now, so the next call tries every size again.
                self._spill = None
                raise
            return await self._call(question)
        self._readiness.clear()
        return reply

    async def _setup(self, options: ModelOptions, selection: Selection) -> ChatSetup:
        placement = await self._look_at(options, selection.choice, self._pacing.placement_lifetime)
        performance = self._performance_of(selection.choice)
        is_worth_keeping = placement and not placement.spills and placement.window != self._own_window
        return ChatSetup(
            selection,
            thinks=selection.takes_thinking_level or performance.always_thinks,
            loaded_window=placement.window if placement and is_worth_keeping else 0,
            keep_alive=_PAUSED_KEEP_ALIVE_SECONDS if self._queue.paused and is_direct(options.url) else None,
        )

    async def _chat(self, options: ModelOptions, setup: ChatSetup, question: _Question) -> Reply:
        choice = setup.selection.choice
        performance = self._performance_of(choice)
        search, limit = performance.concurrency, self.concurrency
        window = setup.window(question.request)
        if window == choice.window:
            self._own_window = window
        if self._placement and self._placement[1].window not in (0, window):
            self._placement = None
        # No other daemon uses a model with no name, so all give way.
        announced = self._callers.announced("" if self._is_on_trial else choice.name, options.timeout)
        try:
            with announced if question.is_callers else contextlib.nullcontext(), self._in_flight.one_more() as overlap:
                reply = await chat(self._transport, options, setup, question.request, question.count)
        except OutputCut as cut:
            cut.reply = replace(cut.reply, calls_at_once=overlap.calls_at_once)
            performance.record(cut.reply)
            raise
        except ModelBusy:
            search.fall_to(limit // 2)
            raise
        except ModelTimedOut:
            if self._queue.is_guess and overlap.calls_at_once > 1.1:
                search.fall_to(1)
                raise ModelBusy(f"{choice.name} ran out of time among other calls; try again shortly.") from None
            if not question.tokens and is_direct(options.url):
                await self._check_that_it_loads(options, choice.name, window)
            raise
        reply = replace(reply, calls_at_once=overlap.calls_at_once)
        performance.record(reply)
        search.record(reply, limit)
        return reply

    async def _check_that_it_loads(self, options: ModelOptions, name: str, window: int) -> None:
        """A request with no prompt is answered at once if the model is loaded."""
        tuning = {"num_ctx": window} | ({"num_thread": options.threads} if options.threads else {})
        body = {"model": name, "stream": False, "options": tuning}
        try:
            await self._transport.fetch(options, "/api/generate", body, timeout=self._pacing.probe_timeout)
        except ModelUnavailable:
            raise cannot_load(f"it did not load within {options.timeout:g} s") from None

    def _callers_elsewhere(self) -> int:
        return self._callers.elsewhere(self._performance.choice.name if self._performance else "")

    def _set_concurrency(self) -> None:
        found = self._performance.concurrency.limit if self._performance else 1
        self._queue.concurrency = self._options.concurrency or found
        self._queue.is_guess = not self._options.concurrency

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
        if self._spill and self._clock() - self._spill[1] >= self._pacing.spill_lifetime:
            self._spill = None
        has_choice = len(installed) > 1 and not (options.model and options.model_trusted)
        limits = Limits(await self._memory(options) if has_choice else None, self._spill[0] if self._spill else None)
        describe = partial(self._models.abilities, options, timeout=timeout)
        selection = await select(options, installed, describe, limits)
        if options is self._options:
            self.is_on_fallback = selection.is_fallback
            self._selected = (selection, self._clock())
        self._readiness.found()
        self.was_found = True
        self.found.emit()
        return selection

    def _performance_of(self, choice: Choice) -> Performance:
        if self._performance is None or self._performance.choice != choice:
            self._performance = Performance(choice)
        return self._performance

    async def _memory(self, options: ModelOptions) -> GpuMemory | None:
        if options.gpu_memory:
            return GpuMemory(options.gpu_memory * GIB, "that ollama.gpu_memory gives")
        if not is_direct(options.url):
            return None
        self._gpu_memory = self._gpu_memory or asyncio.ensure_future(Executor.MODEL.run(find_gpu_memory))
        return await asyncio.shield(self._gpu_memory)

    async def _look_at(self, options: ModelOptions, choice: Choice, lifetime: float) -> Placement | None:
        """How the model is loaded, as seen at most `lifetime` seconds ago."""
        if self._placement and self._placement[0] == choice and self._clock() - self._placement[2] < lifetime:
            return self._placement[1]
        performance = self._performance_of(choice)
        placement = None
        with contextlib.suppress(ModelUnavailable):
            placement = await self._models.placement(options, choice.name, self._pacing.health_timeout)
        performance.is_loaded = placement is not None
        if placement:
            performance.gpu_share = placement.gpu_share
            self._placement = (choice, placement, self._clock())
        return placement

    async def _see_whether_it_fits(self, selection: Selection) -> None:
        """Just after a call, the model is sure to be loaded whole."""
        placement = await self._look_at(self._options, selection.choice, self._pacing.placement_lifetime)
        # With someone else's larger window, it says nothing of Sidecar's.
        if placement and placement.spills and placement.window <= selection.choice.window:
            self._note_spill(selection, placement.on_gpu)

    def _note_spill(self, selection: Selection, room: float) -> None:
        model = selection.model
        if self._spill is None or model.size < self._spill[0].size:
            self._spill = (Spill(model.name, model.size, room), self._clock())
            self._selected = None

    def _found_reachable(self) -> None:
        self._readiness.reachable()
        self._queue.review()

    def _start_afresh(self) -> None:
        self._readiness.clear()
        self._queue.review()
