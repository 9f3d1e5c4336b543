"""Words what was found at a path as Markdown, with whatever a reader must know before trusting it."""

from dataclasses import dataclass

from sidecar.brains.files.render import purpose_of
from sidecar.brains.index.entries import Brain
from sidecar.brains.index.entry import Entry, ProseState
from sidecar.brains.lookup import Listing
from sidecar.text import clip, counted, one_line

_LINE_BYTES = 160


@dataclass(frozen=True)
class Found:
    """`complete` is false while the first scan of the worktree is still running."""

    subject: Brain | Listing
    complete: bool


def describe(found: Found) -> list[str]:
    """Pieces that may go on separate pages: a brain with its warnings, or a folder's heading and lines."""
    is_file = isinstance(found.subject, Brain)
    gap = "this file's imports and importers may be incomplete" if is_file else "some files are missing here"
    unfinished = [] if found.complete else [f"Sidecar is still reading this repository, so {gap}."]
    if isinstance(found.subject, Brain):
        return [found.subject.text + _quoted([*_warnings(found.subject.entry), *unfinished])]
    listing = found.subject
    heading = f"# {listing.folder or '.'}/ ({counted(len(listing.entries), 'source file')})\n{_quoted(unfinished)}\n"
    return [heading, *map(_line_for, listing.entries)]


def _quoted(warnings: list[str]) -> str:
    return "".join(f"\n> Warning: {one_line(warning)}\n" for warning in warnings)


def _warnings(entry: Entry) -> list[str]:
    warnings = []
    if entry.kept and not entry.current and entry.prose is not None and entry.prose.foreign:
        warnings.append(
            f"The prose is from a brain that {entry.prose.model} wrote for an earlier version of this file; "
            "the facts are current. A forced scan replaces it."
        )
    elif entry.prose is not None and not entry.current:
        warnings.append("Purpose, gotchas and conventions describe an earlier version; the facts are current.")
    if entry.state is ProseState.FAILED and entry.failure is not None:
        warnings.append(f"The model could not describe this file: {entry.failure.reason}")
    if entry.facts.error_line is not None:
        warnings.append(f"The parser stumbled at line {entry.facts.error_line}, so the facts may be incomplete.")
    return warnings


def _line_for(entry: Entry) -> str:
    names = ", ".join(f"`{symbol.name}`" for symbol in entry.facts.symbols if symbol.exported)
    summary = clip(purpose_of(entry) or one_line(names), _LINE_BYTES)
    lag = " (stale)" if entry.prose is not None and not entry.current else ""
    return f"- `{entry.path}`" + (f" — {summary}{lag}" if summary else "") + "\n"
