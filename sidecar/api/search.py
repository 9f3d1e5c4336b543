"""The ways to find a file: `search_code` and `repo_map`."""

from dataclasses import dataclass, replace

from sidecar.api.actors import Permission
from sidecar.api.codec import omitted, to_json_text
from sidecar.api.operation import Effect, Operation, R, argument
from sidecar.api.paging import PAGE_BYTES
from sidecar.text import clip

DEFAULT_HITS = 10
MOST_HITS = 50
FEWEST_TOKENS = 50

# Ten hits stay under 3 KB.
_HIT_BYTES = 275
_SNIPPET_SIZES = (120, 80, 50, 30)


@dataclass(frozen=True, slots=True)
class Hit:
    """`symbol` is the qualified name of the definition around the line, or a doc's heading; empty if there is none.

    `start` is that symbol's first line, unless that is `line`, and `end` its last. `also` has the file's other lines
    with the name or the message that was asked for.
    """

    path: str
    line: int
    symbol: str
    snippet: str
    start: int | None = omitted(default=None)
    end: int | None = omitted(default=None)
    also: tuple[int, ...] = omitted(default=())


@dataclass(frozen=True)
class Results:
    """`incomplete` says why some files were not searched, if any were not. `more` counts the matching files left out.

    `note` says what was found nowhere, or that more lines match than the hits show. `root` is where the paths start,
    if that is not the caller's worktree.
    """

    hits: list[Hit]
    incomplete: str | None = omitted(default=None)
    more: int = omitted(default=0)
    note: str | None = omitted(default=None)
    root: str | None = omitted(default=None)


@dataclass(frozen=True)
class RepoMap:
    text: str
    files: list[str]


class CodeOperation(Operation[R], permission=Permission.CODE, toolset="code", effect=Effect.READS, needs_state=False):
    pass


class SearchCode(CodeOperation[Results], name="search", tool="search_code"):
    """Finds the code or docs for a question, a name or a "quoted message", best first. Says if one is nowhere."""

    query: str
    path: str = argument(default="", description="A prefix.")
    limit: int = argument(default=DEFAULT_HITS, ge=1)

    def tool_text(self, result: Results) -> str:
        fitted = replace(result, hits=list(map(_fitted, result.hits)))
        while len((text := to_json_text(fitted)).encode()) > PAGE_BYTES:
            fitted = replace(fitted, hits=fitted.hits[:-1], more=fitted.more + 1)
        return text


class MapRepository(CodeOperation[RepoMap], name="map", tool="repo_map"):
    """Maps unfamiliar code: entry points, packages, docs and the central files."""

    focus: str = argument(default="", description="A file, folder, symbol or topic.")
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
