"""What a look-up found at a path, worded as Markdown with whatever a reader must know before trusting it."""

from collections.abc import Iterator
from dataclasses import dataclass

from sidecar.brains.files.render import purpose_of
from sidecar.brains.index.entries import Brain
from sidecar.brains.index.entry import Entry, ProseState
from sidecar.text import clip, counted, one_line

_LINE_BYTES = 160


@dataclass(frozen=True)
class FoundFile:
    """A source file's current brain. `is_complete` is false while the worktree's first scan is running."""

    brain: Brain
    is_complete: bool

    def warnings(self) -> Iterator[str]:
        entry = self.brain.entry
        if entry.kept and not entry.current and entry.prose is not None and entry.prose.foreign:
            yield (
                f"The prose is from a brain that {entry.prose.model} wrote for an earlier version of this file; "
                "the facts are current. A forced scan replaces it."
            )
        elif entry.prose is not None and not entry.current:
            yield "Purpose, gotchas and conventions describe an earlier version; the facts are current."
        if entry.state is ProseState.FAILED and entry.failure is not None:
            yield f"The model could not describe this file: {entry.failure.reason}"
        if entry.facts.error_line is not None:
            yield f"The parser stumbled at line {entry.facts.error_line}, so the facts may be incomplete."
        if not self.is_complete:
            yield "Sidecar is still reading this repository, so this file's imports and importers may be incomplete."

    def pieces(self) -> list[str]:
        """One piece, so that no page parts a brain from its warnings."""
        return [self.brain.text + "".join(map(_quoted, self.warnings()))]


@dataclass(frozen=True)
class FoundFolder:
    """The source files in and below a folder."""

    path: str
    entries: list[Entry]
    is_complete: bool

    def pieces(self) -> list[str]:
        """A heading and a line for each file, which may go on separate pages."""
        gap = (
            ""
            if self.is_complete
            else _quoted("Sidecar is still reading this repository, so some files are missing here.")
        )
        heading = f"# {self.path or '.'}/ ({counted(len(self.entries), 'source file')})\n{gap}\n"
        return [heading, *map(_line_for, self.entries)]


def _quoted(warning: str) -> str:
    return f"\n> Warning: {one_line(warning)}\n"


def _line_for(entry: Entry) -> str:
    names = ", ".join(f"`{symbol.name}`" for symbol in entry.facts.symbols if symbol.exported)
    summary = clip(purpose_of(entry) or one_line(names), _LINE_BYTES)
    lag = " (stale)" if entry.prose is not None and not entry.current else ""
    return f"- `{entry.path}`" + (f" — {summary}{lag}" if summary else "") + "\n"
