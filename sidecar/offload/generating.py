"""The six ways to have the model write: what each sends, and what becomes of the answer.

Everything that can be refused is refused before the model is called. Only a whole answer that passed is ever saved.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.brains.rules import PathRules
from sidecar.brains.service import Brains
from sidecar.config.settings import Settings
from sidecar.errors import InvalidRequest
from sidecar.offload.batches import Batch
from sidecar.offload.checks import Checks, Demands, Draft
from sidecar.offload.consensus import best_of
from sidecar.offload.content import is_parsed
from sidecar.offload.drafting import RETRIES, Drafter, paragraphs
from sidecar.offload.failures import WARNING, Unfinished, discreetly
from sidecar.offload.jobs import Progress
from sidecar.offload.saving import Target
from sidecar.ollama.failures import InputTooLong
from sidecar.ollama.model import Model
from sidecar.ollama.tokens import estimate_tokens, fewest_tokens
from sidecar.ollama.values import Request
from sidecar.secrets.finder import Reading
from sidecar.secrets.mask import mask
from sidecar.secrets.values import MASK
from sidecar.shipped import prompt
from sidecar.text import counted

INDEX = "{index}"


@dataclass(frozen=True)
class Order:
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

    async def generate(self, order: Order, question: str) -> str:
        path = await _checked(order.target)
        request = await self._request(order, await self._read(order), question)
        drafter = await self._drafter(order, Demands())
        return await _deliver(await drafter.draft(request, path), order.target)

    async def explain(self, order: Order, code: str | None, question: str | None) -> str:
        _require_input(order, "code", code)
        code = code and (await asyncio.to_thread(mask, code, Reading.CODE)).text
        asked = paragraphs(code and prompt("offload_code", code=code), question or prompt("offload_explain_question"))
        return await self.generate(replace(order, system=prompt("offload_explain_system")), asked)

    async def polish(self, order: Order, text: str | None, instructions: str) -> str:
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

    async def verified(self, order: Order, question: str, demands: Demands, retries: int) -> str:
        path = await _checked(order.target)
        request = await self._request(order, await self._read(order), question)
        drafter = await self._drafter(order, demands)
        return await _deliver_or_warn(await drafter.draft(request, path, retries, insist=True), order.target, retries)

    async def consensus(self, order: Order, question: str, count: int) -> str:
        path = await _checked(order.target)
        request = await self._request(order, await self._read(order), question)
        drafter = await self._drafter(order, Demands())
        return await _deliver(await best_of(count, request, path, drafter, order.progress), order.target)

    async def batch(self, order: Order, questions: Sequence[str]) -> str:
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

    async def _read(self, order: Order) -> dict[str, str]:
        """Files that cannot fit are still measured, to name their size, but not held in memory."""
        window = self._settings().ollama.window
        files: dict[str, str] = {}
        seen = set()
        least = likely = 0
        for given in order.files:
            path, text = await self._brains.read_text(order.root, given)
            if path not in seen:
                seen.add(path)
                least += await asyncio.to_thread(fewest_tokens, text)
                likely += await asyncio.to_thread(estimate_tokens, text)
                files[path] = text if least <= window else ""
        if least > window:
            with discreetly(is_guest=order.is_guest):
                raise InputTooLong(likely, (await self._model.choice()).window)
        return files

    async def _request(self, order: Order, files: dict[str, str], question: str) -> Request:
        """What stays the same between calls goes first, where Ollama caches it."""
        context = await self._brains.context() if order.use_brain else None
        shown = (prompt("offload_file", path=path, text=text.rstrip("\n")) for path, text in files.items())
        return Request(paragraphs(*shown, question), paragraphs(context, order.system or prompt("offload_system")))

    async def _drafter(self, order: Order, demands: Demands) -> Drafter:
        checks = await asyncio.to_thread(Checks, demands, self._settings().offload.check_seconds)
        return Drafter(self._model, checks, order.progress, is_guest=order.is_guest)


def _require_input(order: Order, argument: str, text: str | None) -> None:
    if not order.files and not (text and text.strip()):
        raise InvalidRequest(f"There is nothing to work on; give `{argument}` or `files`.")


async def _checked(target: Target | None) -> str | None:
    return None if target is None else await target.check()


async def _deliver(draft: Draft, target: Target | None) -> str:
    if draft.fault is not None:
        outcome = "The model gave no usable answer" if target is None else "Nothing was saved"
        raise Unfinished(
            f"{outcome} in {RETRIES + 1} attempts, since {draft.fault}; reword the prompt, or ask for less.", draft.text
        )
    return draft.text if target is None else await target.save(draft.text)


async def _deliver_or_warn(draft: Draft, target: Target | None, retries: int) -> str:
    if draft.fault is None:
        return await _deliver(draft, target)
    attempts = counted(retries + 1, "attempt")
    unsaved = "" if target is None else " Nothing was saved."
    return f"{WARNING} After {attempts} the answer still fails: {draft.fault}.{unsaved}\n\n{draft.text}"
