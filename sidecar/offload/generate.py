"""The six ways to have the model write: what each sends, and what becomes of the answer.

Everything that can be refused is refused before the model is called. Only a whole answer that passed is ever saved.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.service import Brains
from sidecar.config.settings import Settings
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import InputTooLong
from sidecar.model.service import Model
from sidecar.model.tokens import estimate_tokens, fewest_tokens
from sidecar.model.values import ModelRequest
from sidecar.offload.checks import RETRIES, Checks, Demands, Drafter, ModelAnswer, paragraphs
from sidecar.offload.consensus import best_of
from sidecar.offload.failures import WARNING, Unfinished, discreetly
from sidecar.offload.file_content import is_parsed
from sidecar.offload.jobs import Progress
from sidecar.offload.save_to import Target
from sidecar.secrets.finder import TextKind
from sidecar.secrets.mask import mask
from sidecar.secrets.values import MASK
from sidecar.templates import prompt
from sidecar.text import counted

INDEX = "{index}"
_ERROR = "[codebrain error]"


@dataclass(frozen=True)
class GenerateRequest:
    """What every kind of writing takes. `root` is the caller's worktree."""

    root: Path
    progress: Progress
    files: Sequence[str] = ()
    target: Target | None = None
    system: str | None = None
    use_brain: bool = False
    is_guest: bool = False


class Generator:
    def __init__(self, model: Model, brains: Brains, settings: Callable[[], Settings]) -> None:
        self._model = model
        self._brains = brains
        self._settings = settings

    async def generate(self, order: GenerateRequest, question: str) -> str:
        path = await _checked(order.target)
        request = await self._request(order, await self._read(order), question)
        drafter = await self._drafter(order, Demands())
        return await _deliver(await drafter.draft(request, path), order.target)

    async def explain(self, order: GenerateRequest, code: str | None, question: str | None) -> str:
        _require_input(order, "code", code)
        code = code and (await Executor.OFFLOAD.run(mask, code, TextKind.CODE)).text
        asked = paragraphs(code and prompt("offload_code", code=code), question or prompt("offload_explain_question"))
        return await self.generate(replace(order, system=prompt("offload_explain_system")), asked)

    async def polish(self, order: GenerateRequest, text: str | None, instructions: str) -> str:
        """It rewrites `text`, with the files as background; without `text`, the files."""
        _require_input(order, "text", text)
        text = text if text and text.strip() else None
        path = await _checked(order.target)
        files = await self._read(order)
        asked = paragraphs(
            text and prompt("offload_text", text=text), prompt("offload_polish", instructions=instructions)
        )
        request = await self._request(replace(order, system=prompt("offload_polish_system")), files, asked)
        drafter = await self._drafter(order, Demands(differs_from=text or "\n".join(files.values())))
        answer = await _deliver_or_warn(await drafter.draft(request, path), order.target, RETRIES)
        if text is None and any(MASK in content for content in files.values()):
            return (
                f"{WARNING} The model saw {MASK} for each secret; put them back before you replace a file.\n\n{answer}"
            )
        return answer

    async def verified(self, order: GenerateRequest, question: str, demands: Demands, retries: int) -> str:
        path = await _checked(order.target)
        request = await self._request(order, await self._read(order), question)
        drafter = await self._drafter(order, demands)
        return await _deliver_or_warn(await drafter.draft(request, path, retries, insist=True), order.target, retries)

    async def consensus(self, order: GenerateRequest, question: str, count: int) -> str:
        path = await _checked(order.target)
        request = await self._request(order, await self._read(order), question)
        drafter = await self._drafter(order, Demands())
        return await _deliver(await best_of(count, request, path, drafter, order.progress), order.target)

    async def batch(self, order: GenerateRequest, questions: Sequence[str]) -> str:
        """A target with `{index}` in its name takes each item as a file; any other takes the whole answer."""
        settings = self._settings()
        if len(questions) > settings.limits.batch_prompts:
            raise InvalidRequest(
                f"The batch has {len(questions)} prompts, over limits.batch_prompts "
                f"({settings.limits.batch_prompts}); split it."
            )
        whole, targets = await self._batch_targets(order.target, len(questions))
        paths = [await _checked(target) for target in targets]
        shared = await self._request(order, await self._read(order), "")
        drafter = await self._drafter(order, Demands())

        async def item(index: int) -> str:
            if not questions[index].strip():
                raise InvalidRequest("This prompt is empty; say what to write.")
            request = replace(shared, prompt=paragraphs(shared.prompt, questions[index]))
            return await _deliver(await drafter.draft(request, paths[index]), targets[index])

        batch = Batch(len(questions), order.progress)
        await batch.run(item, settings.ollama.concurrency)
        return batch.text() if whole is None else paragraphs(await whole.save(batch.text()), batch.failures())

    async def _batch_targets(self, target: Target | None, count: int) -> tuple[Target | None, Sequence[Target | None]]:
        """The target of the whole answer, and that of each item."""
        if target is not None and INDEX in target.given:
            return None, [replace(target, given=target.given.replace(INDEX, str(index))) for index in range(count)]
        path = await _checked(target)
        if path is not None and (is_parsed(path) or PathRules(self._settings().brains).is_source(path)):
            raise InvalidRequest(
                f"A batch's items and their headings would not parse as {path}; "
                f"put {INDEX} in `save_to` to get a file for each prompt, or save to a text file."
            )
        return target, [None] * count

    async def _read(self, order: GenerateRequest) -> dict[str, str]:
        """Files that cannot fit are still measured, to name their size, but not held in memory."""
        window = self._settings().ollama.window
        files: dict[str, str] = {}
        seen = set()
        least = likely = 0
        for given in order.files:
            path, text = await self._brains.read_text(order.root, given)
            if path not in seen:
                seen.add(path)
                least += await Executor.OFFLOAD.run(fewest_tokens, text)
                likely += await Executor.OFFLOAD.run(estimate_tokens, text)
                files[path] = text if least <= window else ""
        if least > window:
            with discreetly(is_guest=order.is_guest):
                raise InputTooLong(likely, (await self._model.choice()).window)
        return files

    async def _request(self, order: GenerateRequest, files: dict[str, str], question: str) -> ModelRequest:
        """What stays the same between calls goes first, where Ollama caches it."""
        context = await self._brains.context() if order.use_brain else None
        shown = (prompt("offload_file", path=path, text=text.rstrip("\n")) for path, text in files.items())
        return ModelRequest(paragraphs(*shown, question), paragraphs(context, order.system or prompt("offload_system")))

    async def _drafter(self, order: GenerateRequest, demands: Demands) -> Drafter:
        checks = await Executor.OFFLOAD.run(Checks, demands, self._settings().offload.check_seconds)
        return Drafter(self._model, checks, order.progress, is_guest=order.is_guest)


def _require_input(order: GenerateRequest, argument: str, text: str | None) -> None:
    if not order.files and not (text and text.strip()):
        raise InvalidRequest(f"There is nothing to work on; give `{argument}` or `files`.")


async def _checked(target: Target | None) -> str | None:
    return None if target is None else await target.check()


async def _deliver(draft: ModelAnswer, target: Target | None) -> str:
    if draft.fault is not None:
        outcome = "The model gave no usable answer" if target is None else "Nothing was saved"
        raise Unfinished(
            f"{outcome} in {RETRIES + 1} attempts, since {draft.fault}; reword the prompt, or ask for less.", draft.text
        )
    return draft.text if target is None else await target.save(draft.text)


async def _deliver_or_warn(draft: ModelAnswer, target: Target | None, retries: int) -> str:
    if draft.fault is None:
        return await _deliver(draft, target)
    attempts = counted(retries + 1, "attempt")
    unsaved = "" if target is None else " Nothing was saved."
    return f"{WARNING} After {attempts} the answer still fails: {draft.fault}.{unsaved}\n\n{draft.text}"


class Batch:
    def __init__(self, size: int, progress: Progress) -> None:
        self._items = [f"{_ERROR} Not done, since the job was stopped."] * size
        self._progress = progress
        self._done = 0
        self.failed: dict[int, str] = {}
        progress.so_far = self.text

    async def run(self, item: Callable[[int], Awaitable[str]], concurrency: int) -> None:
        """No more prompts wait than the model can run, so another caller's turn comes after one item."""
        indices = iter(range(len(self._items)))

        async def work() -> None:
            for index in indices:
                self._progress.reach(f"{self._done} of {counted(len(self._items), 'prompt')} done")
                self._items[index] = await self._outcome(index, item)
                self._done += 1

        async with asyncio.TaskGroup() as workers:
            for _ in range(concurrency):
                workers.create_task(work())
        if len(self.failed) == len(self._items):
            raise Unfinished(f"Every prompt failed, the first so: {self.failed[0]}", self.text())

    def text(self) -> str:
        return "\n\n".join(f"--- [{index}] ---\n{text}" for index, text in enumerate(self._items))

    def failures(self) -> str:
        return "\n".join(f"{_ERROR} Item {index}: {self.failed[index]}" for index in sorted(self.failed))

    async def _outcome(self, index: int, item: Callable[[int], Awaitable[str]]) -> str:
        try:
            return await item(index)
        except SidecarError as error:
            self.failed[index] = str(error)
            return f"{_ERROR} {error}" + (f"\n{error.text}" if isinstance(error, Unfinished) else "")
