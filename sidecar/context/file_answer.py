"""Assembles the one answer for a file: its outline and prose, then the notes, claims and tasks about it.

`get_brain`, `sidecar brain` and the Brains page all show this answer. It never waits for the symbols' thread.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sidecar.api.operation import Call
from sidecar.api.paging import PAGE_BYTES
from sidecar.brains.files.render import frontmatter, purpose_of, with_line_number
from sidecar.brains.index.entry import Entry
from sidecar.brains.lookup import FoundFile, FoundFolder, quoted_warning
from sidecar.brains.service import Brains
from sidecar.context.collaborators import collaborator_lines, lines_for_tests
from sidecar.context.concerns import Concerns, ConcernsReader
from sidecar.executors import Executor
from sidecar.symbols.outline import definitions_in, outline
from sidecar.symbols.questions import Questions
from sidecar.syntax.facts import REEXPORT
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.symbols.table import SymbolTable
from sidecar.text import one_line

_MOST_TASKS_ON_A_PAGE = 20
_NAMES_A_LINE = 50


@dataclass(frozen=True)
class FileAnswer:
    found: FoundFile
    table: SymbolTable
    outline: Sequence[str]
    concerns: Concerns

    def pieces(self) -> list[str]:
        """Markdown in one piece. An outline that is longer than a page comes last, a line a piece."""
        brain, concerns = self.found.brain, self.concerns
        entry = brain.entry
        gotchas, conventions = (entry.prose.gotchas, entry.prose.conventions) if entry.prose else ((), ())
        opening = frontmatter(entry, is_brief=True) + _section("Purpose", filter(None, [purpose_of(entry)]))
        sections = {
            "Gotchas": _bullets(with_line_number(remark, entry.facts.symbols) for remark in gotchas),
            "Conventions": _bullets(conventions),
            "Collaborators": collaborator_lines(brain.imports, brain.importers),
            "Tests": lines_for_tests(entry.path, brain.importers),
            "Notes": _bullets(concerns.note_lines()),
            "Claims": [f"_Not known: {concerns.unknown}._"] if concerns.unknown else _bullets(concerns.claim_lines()),
            "Open tasks": _bullets(concerns.task_lines()),
        }
        rest = "".join(_section(heading, lines) for heading, lines in sections.items())
        rest += "".join(map(quoted_warning, self.found.warnings()))
        whole = opening + _section("Outline", self.outline) + rest
        if len(whole.encode()) <= PAGE_BYTES:
            return [whole]
        return [opening + rest + _section("Outline", self.outline[:1]), *(f"{row}\n" for row in self.outline[1:])]


class FileAnswers:
    def __init__(self, brains: Brains, questions: Questions, concerns: ConcernsReader) -> None:
        self.questions = questions
        self.concerns = concerns
        self._brains = brains

    async def about(self, call: Call, given: str, *, for_page: bool = False) -> FileAnswer | FoundFolder:
        """A page has room for more tasks, and showing one there does not count as having read it."""
        found = await self._brains.look_up(call.root, given)
        if isinstance(found, FoundFolder):
            return found
        with_source, path = self.questions.may_read_source(call), found.brain.entry.path
        table, rows = await Executor.CONTEXT.run(self._outlined, found, with_source)
        if for_page:
            concerns = await self.concerns.about(call, path, tasks=_MOST_TASKS_ON_A_PAGE, is_read=False)
        else:
            concerns = await self.concerns.about(call, path)
        return FileAnswer(found, table, rows, concerns)

    def _outlined(self, found: FoundFile, with_source: bool) -> tuple[SymbolTable, list[str]]:
        entry = found.brain.entry
        table = definitions_in(self.questions.symbols.tables.table(found.worktree, entry), entry.facts)
        return table, list(_outline_rows(entry, table, with_source))


def _outline_rows(entry: Entry, table: SymbolTable, with_source: bool) -> Iterator[str]:
    facts = entry.facts
    if not facts.language:
        yield f"Not known: Sidecar has no parser for {extension_of(entry.path) or 'such'} files. Read the file."
        return
    docs = {symbol.name: symbol.doc for symbol in facts.symbols if symbol.doc != facts.doc}
    if facts.imports and table.definitions and table.definitions[0].start > 2:
        yield f"L1-{table.definitions[0].start - 1} imports"
    yield from outline(table, table.definitions, docs, with_source=with_source)
    offered = [each.name for each in facts.symbols if each.kind == REEXPORT and each.exported]
    for at in range(0, len(offered), _NAMES_A_LINE):
        yield one_line(f"Re-exports: {', '.join(offered[at : at + _NAMES_A_LINE])}")
    if not table.definitions and not offered:
        yield "No definitions."


def _section(heading: str, lines: Iterable[str]) -> str:
    body = "".join(f"{line}\n" for line in lines)
    return f"\n## {heading}\n\n{body}" if body else ""


def _bullets(lines: Iterable[str]) -> list[str]:
    return [f"- {line}" for line in lines]
