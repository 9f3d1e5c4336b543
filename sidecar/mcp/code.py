"""The `code` toolset: what a file is, without reading it."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sidecar.api.paging import page_of
from sidecar.brains.index.entries import Brain
from sidecar.brains.service import Brains
from sidecar.context.brain_text import describe
from sidecar.errors import SidecarError
from sidecar.mcp.legacy import Arguments, Call, Caller, Tool

_MOST_PATHS = 200

AboutFile = Callable[[Caller, str], Awaitable[str]]


class GetBrain(Arguments):
    paths: Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = Field(
        min_length=1, max_length=_MOST_PATHS, description="Files or folders, relative to the repository's root."
    )
    cursor: str | None = Field(None, description="The next_cursor of a cut answer.")


def code_tools(brains: Brains, concerns: Sequence[AboutFile]) -> Iterator[Tool[Any]]:
    """Each of `concerns` adds what it knows of a file below that file's brain."""

    async def pieces_for(caller: Caller, path: str) -> list[str]:
        found = await brains.look_up(caller.root, path)
        if not isinstance(found.subject, Brain):
            return describe(found)
        extras = [await about(caller, found.subject.entry.path) for about in concerns]
        return ["\n".join(filter(None, [*describe(found), *extras]))]

    async def get_brain(call: Call, arguments: GetBrain) -> str:
        pieces: list[str] = []
        failures = []
        paths = list(dict.fromkeys(arguments.paths))
        for path in paths:
            try:
                first, *rest = await pieces_for(call.caller, path)
            except SidecarError as error:
                failures.append(error)
                first, rest = f"> No brain: {error}\n", []
            pieces += [f"\n{first}" if pieces else first, *rest]
        if len(failures) == len(paths) == 1:
            raise failures[0]
        if len(failures) == len(paths):
            raise type(failures[0])(" ".join(map(str, failures)))
        return page_of(pieces, arguments.cursor)

    yield Tool(
        "get_brain",
        "code",
        "Summarises source files for a fraction of the tokens of reading them: purpose, exports with line ranges, "
        "imports, importers and gotchas. Always current. A folder gives a line for each file.",
        GetBrain,
        get_brain,
        read_only=True,
    )
