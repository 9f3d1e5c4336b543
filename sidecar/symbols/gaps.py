"""Says why a list of a name's uses may be incomplete."""

from collections.abc import Iterator, Sequence

from sidecar.brains.index.read_source import Skip, read_source
from sidecar.files import stamp_of
from sidecar.symbols.view import CodeView
from sidecar.syntax.registry import language_of, symbol_rules_of
from sidecar.syntax.resolver import extension_of

_MOST_FILES = 4
_MOST_LINES = 6
# All the large files together are searched for the name up to this size. Any beyond it is taken to mention it.
_MOST_BYTES_SEARCHED = 32_000_000
_UNREAD = ("too large", "unreadable", "could not be parsed")
# For each language that has no parser, the one whose definitions it can use. Any other may use them all.
_REACHES = {".vue": ".js", ".svelte": ".js", ".astro": ".js", ".scala": ".java", ".swift": ".c", ".zig": ".c"}
_REACHES |= dict.fromkeys((".sh", ".dart", ".lua", ".ex", ".exs"), "")


def gaps_for(view: CodeView, name: str, home: str, prefix: str = "") -> list[str]:
    """Ask last, once the answer is made. `home` defines the name, and only paths that start with `prefix` count."""
    index = view.index

    def is_concerned(path: str) -> bool:
        return path.startswith(prefix) and _can_use(path, home)

    unparsed, broken = [], []
    for path in sorted(filter(is_concerned, index.mentioning(name))):
        entry = index.worktree.entry(path)
        if language_of(path) is None:
            unparsed += _places(path, view.lines_naming(path, name))
        elif entry and entry.facts.error_line is not None:
            broken += _places(path, _unexplained(view, path, name))
    skipped = [path for path, why in index.worktree.skipped().items() if why.startswith(_UNREAD) and is_concerned(path)]
    reasons = {
        "the name is also in files that have no parser": unparsed,
        "the name is also in files with a syntax error": broken,
        "files that are too large or unreadable may use it": list(_holding(view, sorted(skipped), name)),
        "files changed while they were read, so ask again": sorted(index.missed),
    }
    gaps = [] if index.worktree.scanned.is_set() else ["Sidecar is still reading this repository"]
    return gaps + [f"{reason} ({_few(places)})" for reason, places in reasons.items() if places]


def _can_use(path: str, home: str) -> bool:
    family = symbol_rules_of(home).family
    if language_of(path) is not None:
        return symbol_rules_of(path).family == family
    reached = _REACHES.get(extension_of(path))
    return reached is None or (bool(reached) and symbol_rules_of(f"any{reached}").family == family)


def _unexplained(view: CodeView, path: str, name: str) -> list[int]:
    """The lines that have the name, but in which the parser made out neither a use nor a definition of it."""
    known = {use.line for use in view.index.uses(path).named(name)}
    known.update(each.line for each in view.index.table(path).definitions if each.simple_name == name)
    return [line for line in view.lines_naming(path, name) if line not in known]


def _holding(view: CodeView, paths: Sequence[str], name: str) -> Iterator[str]:
    root, room = view.index.worktree.root, _MOST_BYTES_SEARCHED
    for path in paths:
        if stamp := stamp_of(root / path):
            try:
                data = read_source(root, path, stamp, room).data
            except Skip:
                yield path
                continue
            room -= len(data)
            if name.encode() in data or b"\0" in data[:100]:  # The second is UTF-16.
                yield path


def _places(path: str, lines: Sequence[int]) -> list[str]:
    more = ",…" if len(lines) > _MOST_LINES else ""
    return [f"{path}:{','.join(map(str, lines[:_MOST_LINES]))}{more}"] if lines else []


def _few(places: Sequence[str]) -> str:
    more = f" and {len(places) - _MOST_FILES} more" if len(places) > _MOST_FILES else ""
    return " ".join(places[:_MOST_FILES]) + more
