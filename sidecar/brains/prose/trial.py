"""Tries a model on a few of a worktree's files, with Ollama to itself, and keeps nothing of what it writes."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from sidecar.api.model import Backlog, ModelTrial, TriedFile
from sidecar.api.operation import Progress
from sidecar.brains.index.entry import Entry, Recipe
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.prose.generate import CannotDescribe, ProseGenerator, prompts_version
from sidecar.brains.prose.pace import Pace
from sidecar.brains.prose.project_context import context_for_brains
from sidecar.brains.prose.queue import sizes_of
from sidecar.brains.prose.reuse import read_draft
from sidecar.brains.worktree import Worktree
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.model.values import CallPriority

_FILES = 3
# Long enough to be worth describing, and short enough for one call.
_USUAL_BYTES = range(1000, 10_000)


async def try_model(
    own: Model, name: str | None, worktree: Worktree, paths: Sequence[str], main: Path, on_progress: Progress
) -> ModelTrial:
    """Without `name` it is the model in use, and without `paths` the same few files each time."""
    entries = [entry for entry in worktree.entries() if entry.takes_prose]
    sizes = await Executor.PROSE.run(sizes_of, worktree.root, [entry.path for entry in entries], {})
    paths = paths or _usual_files(worktree, entries, sizes)
    if not paths:
        raise InvalidRequest("This repository has no source file that the model would describe.")

    context = await Executor.PROSE.run(context_for_brains, main)
    async with aclosing(await own.for_trial(name)) as model:
        pace = Pace()
        files = []
        for done, path in enumerate(paths):
            await on_progress(path, done, len(paths))
            files.append(await _describe(model, worktree, path, context, pace))
        health = await model.health()
        recipe = Recipe((await model.choice()).name, prompts_version())

    def backlog(of: Sequence[Entry]) -> Backlog:
        return Backlog(len(of), pace.seconds_for(sizes[entry.path] for entry in of))

    writing = sum(file.writing_seconds for file in files)
    return ModelTrial(
        model=recipe.model,
        files=files,
        tokens_per_second=health.tokens_per_second,
        writing_tokens_per_second=sum(file.tokens for file in files) / writing if writing else None,
        gpu_share=health.gpu_share,
        backlog=backlog([entry for entry in entries if entry.needs_model(recipe)]),
        everything=backlog(entries),
        warnings=list(health.warnings),
    )


def _usual_files(worktree: Worktree, entries: Sequence[Entry], sizes: dict[str, int]) -> list[str]:
    def rank(path: str) -> tuple[bool, bool, int, str]:
        return (sizes[path] not in _USUAL_BYTES, is_test(path), -worktree.importer_count(path), path)

    return sorted((entry.path for entry in entries), key=rank)[:_FILES]


async def _describe(model: Model, worktree: Worktree, path: str, context: str, pace: Pace) -> TriedFile:
    draft = await Executor.PROSE.run(read_draft, worktree, path)
    if draft is None:
        return TriedFile(path, problem=worktree.index.skip_reason(path) or "it is gone")
    generator = ProseGenerator(draft, context, model, CallPriority.CALLER, pace)
    try:
        prose = (await generator.write(None)).prose
        tried = TriedFile(path, prose.purpose, list(prose.gotchas), list(prose.conventions))
    except CannotDescribe as error:
        tried = TriedFile(path, problem=str(error))
    replies = generator.replies
    return replace(
        tried,
        calls=len(replies),
        tokens=sum(reply.output_tokens for reply in replies),
        seconds=round(sum(reply.seconds for reply in replies), 3),
        writing_seconds=sum(reply.writing_seconds for reply in replies),
    )
