"""Carries out `get_brain` and `sidecar brain`."""

from sidecar.api.brains import GetBrain, ShowBrain, ShownBrain
from sidecar.api.operation import Call, handler
from sidecar.api.paging import page_of
from sidecar.brains.lookup import FoundFolder
from sidecar.context.file_answer import FileAnswers
from sidecar.errors import SidecarError


class ContextOperations:
    def __init__(self, answers: FileAnswers) -> None:
        self._answers = answers

    @handler
    async def get_brain(self, call: Call, asked: GetBrain) -> str:
        pieces: list[str] = []
        failures = []
        paths = dict.fromkeys(asked.paths)
        for path in paths:
            try:
                first, *rest = (await self._answers.about(call, path)).pieces()
            except SidecarError as error:
                failures.append(error)
                first, rest = f"> No brain: {error}\n", []
            pieces += [f"\n{first}" if pieces else first, *rest]
        if len(failures) == len(paths) == 1:
            raise failures[0]
        if len(failures) == len(paths):
            raise type(failures[0])(" ".join(map(str, failures)))
        return page_of(pieces, asked.cursor)

    @handler
    async def show_brain(self, call: Call, asked: ShowBrain) -> ShownBrain:
        answer = await self._answers.about(call, asked.path)
        text = "".join(answer.pieces())
        if isinstance(answer, FoundFolder):
            return ShownBrain(path=answer.path, text=text, files=tuple(entry.path for entry in answer.entries))
        entry = answer.found.brain.entry
        model = entry.prose.model if entry.prose else None
        return ShownBrain(
            path=entry.path, source_hash=f"sha256:{entry.digest}", prose=entry.state, model=model, text=text
        )
