"""The six ways to have the model write: what each sends, and what becomes of the answer.

Everything that can be refused is refused before the model is called. Only a whole answer that passed is ever saved.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.api import offload
from sidecar.api.offload import RETRIES
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.service import Brains
from sidecar.brains.whereabouts import Followed
from sidecar.config.settings import Settings
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import InputTooLong
from sidecar.model.service import Model
from sidecar.model.tokens import estimate_tokens, fewest_tokens
from sidecar.model.values import ModelRequest
from sidecar.offload.checks import Checks, Demands, Drafter, ModelAnswer, paragraphs
from sidecar.offload.consensus import best_of
from sidecar.offload.jobs import WARNING, JobProgress, Unfinished, discreetly
from sidecar.offload.save_to import Guard, Target, is_parsed, load_json
from sidecar.secrets.finder import TextKind
from sidecar.secrets.mask import mask
from sidecar.secrets.values import MASK
from sidecar.templates import prompt
from sidecar.text import counted

INDEX = "{index}"
_ERROR = "[codebrain error]"


@dataclass(frozen=True)
class Requester:
    """The worktree to save in, and what the caller may see and write. `follow` finds the worktree of a file to read."""

    root: Path
    follow: Callable[[str], Followed]
    is_guest: bool
    may_read_code: bool
    guard: Guard


class Generator:
    """Carries out one request to write."""

    def __init__(
        self,
        model: Model,
        brains: Brains,
        settings: Settings,
        requester: Requester,
        asked: offload.Generation,
        progress: JobProgress,
    ) -> None:
        self._model = model
        self._brains = brains
        self._settings = settings
        self._requester = requester
        self._asked = asked
        self._progress = progress
        self._target = Target(requester.root, asked.save_to, requester.guard) if asked.save_to else None

    async def run(self) -> str:
        match asked := self._asked:
            case offload.GenerateVerified():
                demands = Demands(asked.min_words, asked.max_words, asked.must_match, _schema_in(asked.json_schema))
                drafter, request, path = await self._prepare(asked.prompt, asked.system, demands)
                draft = await drafter.draft(request, path, asked.max_retries, insist=True)
                return await _deliver_or_warn(draft, self._target, asked.max_retries)
            case offload.GenerateConsensus():
                draft = await best_of(asked.n, *await self._prepare(asked.prompt, asked.system, Demands()))
                return await _deliver(draft, self._target)
            case offload.Generate():
                return await self._generate(asked.prompt, asked.system)
            case offload.GenerateBatch():
                return await self._batch(asked.prompts, asked.system)
            case offload.Explain():
                return await self._explain(asked)
            case offload.Polish():
                return await self._polish(asked)
        raise NotImplementedError(type(asked))

    async def _generate(self, question: str, system: str | None) -> str:
        drafter, request, path = await self._prepare(question, system, Demands())
        return await _deliver(await drafter.draft(request, path), self._target)

    async def _explain(self, asked: offload.Explain) -> str:
        self._require_input("code", asked.code)
        code = asked.code and (await Executor.OFFLOAD.run(mask, asked.code, TextKind.CODE)).text
        shown = code and prompt("offload_code", code=code)
        question = paragraphs(shown, asked.question or prompt("offload_explain_question"))
        return await self._generate(question, prompt("offload_explain_system"))

    async def _polish(self, asked: offload.Polish) -> str:
        """It rewrites `text`, with the files as background; without `text`, the files."""
        self._require_input("text", asked.text)
        text = asked.text if asked.text and asked.text.strip() else None
        path = await _checked(self._target)
        files = await self._read()
        shown = text and prompt("offload_text", text=text)
        question = paragraphs(shown, prompt("offload_polish", instructions=asked.instructions))
        request = await self._request(files, question, prompt("offload_polish_system"))
        drafter = await self._drafter(Demands(differs_from=text or "\n".join(files.values())))
        answer = await _deliver_or_warn(await drafter.draft(request, path), self._target, RETRIES)
        if text is None and any(MASK in content for content in files.values()):
            return (
                f"{WARNING} The model saw {MASK} for each secret; put them back before you replace a file.\n\n{answer}"
            )
        return answer

    async def _batch(self, questions: Sequence[str], system: str | None) -> str:
        """A target with `{index}` in its name takes each item as a file; any other takes the whole answer."""
        most = self._settings.limits.batch_prompts
        if len(questions) > most:
            raise InvalidRequest(
                f"The batch has {len(questions)} prompts, over limits.batch_prompts ({most}); split it."
            )
        whole, targets = await self._batch_targets(len(questions))
        paths = [await _checked(target) for target in targets]
        shared = await self._request(await self._read(), "", system)
        drafter = await self._drafter(Demands())

        async def item(index: int) -> str:
            if not questions[index].strip():
                raise InvalidRequest("This prompt is empty; say what to write.")
            request = replace(shared, prompt=paragraphs(shared.prompt, questions[index]))
            return await _deliver(await drafter.draft(request, paths[index]), targets[index])

        batch = Batch(len(questions), self._progress)
        await batch.run(item, lambda: self._model.concurrency)
        return batch.text() if whole is None else paragraphs(await whole.save(batch.text()), batch.failures())

    async def _batch_targets(self, count: int) -> tuple[Target | None, Sequence[Target | None]]:
        """The target of the whole answer, and that of each item."""
        target = self._target
        if target is not None and INDEX in target.given:
            return None, [replace(target, given=target.given.replace(INDEX, str(index))) for index in range(count)]
        path = await _checked(target)
        if path is not None and (is_parsed(path) or PathRules(self._settings.brains).is_source(path)):
            raise InvalidRequest(
                f"A batch's items and their headings would not parse as {path}; "
                f"put {INDEX} in `save_to` to get a file for each prompt, or save to a text file."
            )
        return target, [None] * count

    async def _prepare(
        self, question: str, system: str | None, demands: Demands
    ) -> tuple[Drafter, ModelRequest, str | None]:
        """Also gives the path of the file that the answer is for."""
        path = await _checked(self._target)
        request = await self._request(await self._read(), question, system)
        return await self._drafter(demands), request, path

    async def _read(self) -> dict[str, str]:
        """Files that cannot fit are still measured, to name their size, but not held in memory."""
        window = self._settings.ollama.window
        files: dict[str, str] = {}
        seen = set()
        least = likely = 0
        for given in self._asked.files or ():
            there = self._requester.follow(given)
            path, text = await self._brains.read_text(there.call.root, there.given)
            path = f"{there.call.root.name}/{path}" if there.notice else path
            if path not in seen:
                seen.add(path)
                least += await Executor.OFFLOAD.run(fewest_tokens, text)
                likely += await Executor.OFFLOAD.run(estimate_tokens, text)
                files[path] = text if least <= window else ""
        if least > window:
            with discreetly(is_guest=self._requester.is_guest):
                raise InputTooLong(likely, (await self._model.choice()).window)
        return files

    async def _request(self, files: dict[str, str], question: str, system: str | None) -> ModelRequest:
        """What stays the same between calls goes first, where Ollama caches it."""
        wants_context = isinstance(self._asked, offload.WithContext) and self._asked.use_brain
        context = await self._brains.context() if wants_context and self._requester.may_read_code else None
        shown = (prompt("offload_file", path=path, text=text.rstrip("\n")) for path, text in files.items())
        return ModelRequest(paragraphs(*shown, question), paragraphs(context, system or prompt("offload_system")))

    async def _drafter(self, demands: Demands) -> Drafter:
        checks = await Executor.OFFLOAD.run(Checks, demands, self._settings.offload.check_seconds)
        return Drafter(self._model, checks, self._progress, is_guest=self._requester.is_guest)

    def _require_input(self, argument: str, text: str | None) -> None:
        if not self._asked.files and not (text and text.strip()):
            raise InvalidRequest(f"There is nothing to work on; give `{argument}` or `files`.")


def _schema_in(given: object) -> dict[str, object] | None:
    try:
        schema = load_json(given) if isinstance(given, str) else given
    except ValueError as error:
        raise InvalidRequest(f"The argument `json_schema` is wrong: {error}.") from None
    if schema is None or isinstance(schema, dict):
        return schema
    raise InvalidRequest("The argument `json_schema` is wrong: Input should be a valid dictionary.")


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
    """The items of a batch: each one's answer or error, in order."""

    def __init__(self, size: int, progress: JobProgress) -> None:
        self._items = [f"{_ERROR} Not done, since the job was stopped."] * size
        self._progress = progress
        self._done = 0
        self.failed: dict[int, str] = {}
        progress.so_far = self.text

    async def run(self, item: Callable[[int], Awaitable[str]], concurrency: Callable[[], int]) -> None:
        """No more prompts wait than the model can run, so another caller waits for one item at most."""

        async def work(index: int) -> None:
            self._progress.reach(f"{self._done} of {counted(len(self._items), 'prompt')} done")
            self._items[index] = await self._outcome(index, item)
            self._done += 1

        running: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as group:
            for index in range(len(self._items)):
                while len(running) >= concurrency():
                    _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                running.add(group.create_task(work(index)))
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
