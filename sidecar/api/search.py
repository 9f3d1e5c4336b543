"""The ways to find a file: `search_code` and `repo_map`."""

from dataclasses import dataclass, replace

from sidecar.api.actors import Permission
from sidecar.api.codec import omitted, to_json_text
from sidecar.api.operation import Effect, Operation, R, argument
from sidecar.api.paging import PAGE_BYTES
from sidecar.text import clip

MOST_HITS = 50
FEWEST_TOKENS = 50

# Ten hits stay under 3 KB.
_HIT_BYTES = 280
_SNIPPET_SIZES = (120, 80, 50, 30)


@dataclass(frozen=True, slots=True)
class Hit:
    """`symbol` is the qualified name of the definition around the line, and empty if there is none."""

    path: str
    line: int
    symbol: str
    snippet: str


@dataclass(frozen=True)
class Results:
    """`incomplete` says why some files were not searched, if any were not."""

    hits: list[Hit]
    incomplete: str | None = omitted(default=None)


@dataclass(frozen=True)
class RepoMap:
    text: str
    files: list[str]


class CodeOperation(Operation[R], permission=Permission.CODE, toolset="code", effect=Effect.READS, needs_state=False):
    pass


class SearchCode(CodeOperation[Results], name="search", tool="search_code"):
    """Finds the source files for a question ("where are redirects handled?"), a symbol or an error message, best
    first, each with its line, symbol and a snippet. A symbol's definition comes first. Always current.
    Use it before grep when you do not know the file."""

    query: str = argument(description="A question, a symbol's name or an error message.")
    path: str = argument(default="", description="Only files whose paths start with this.")
    limit: int = argument(default=10, ge=1, description=f"At most {MOST_HITS}.")

    def tool_text(self, result: Results) -> str:
        fitted = replace(result, hits=list(map(_fitted, result.hits)))
        while len((text := to_json_text(fitted)).encode()) > PAGE_BYTES:
            fitted.hits.pop()
        return text


class MapRepository(CodeOperation[RepoMap], name="map", tool="repo_map"):
    """Lists the files that the rest depend on most, with their purposes and main symbols, within a token budget.
    Start here in unfamiliar code."""

    focus: str = argument(default="", description="A file, folder, symbol or topic to centre the map on.")
    max_tokens: int = argument(default=1500, ge=FEWEST_TOKENS)

    def tool_text(self, result: RepoMap) -> str:
        return result.text


def _fitted(hit: Hit) -> Hit:
    """A long path or symbol takes its room from the snippet."""
    shorter = (replace(hit, snippet=clip(hit.snippet, size)) for size in _SNIPPET_SIZES)
    for each in (hit, *shorter):
        if len(to_json_text(each).encode()) <= _HIT_BYTES:
            break
    return each
