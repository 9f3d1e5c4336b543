"""Words a worktree's overview and its most central files and symbols as Markdown, within a budget of tokens."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sidecar.api.search import RepoMap
from sidecar.brains.files.render import purpose_of
from sidecar.brains.index.entry import Entry
from sidecar.brains.worktree import Worktree
from sidecar.model.tokens import estimate_tokens
from sidecar.search.definitions import is_pointer
from sidecar.search.files import FileRole, role_of
from sidecar.search.overview import entry_points, main_docs, packages
from sidecar.syntax.facts import Symbol
from sidecar.text import clip, counted, one_line

# At no more than four bytes a token, this fits the largest answer that a tool may give.
_MOST_TOKENS = 6000
# The general estimate allows for the worst text. Even GPT-2's tokenizer needs under 0.8 of it for a map.
_ASCII_SHARE = 0.85
_ASIDE = 0.1
_MOST_SYMBOLS = 5
_PURPOSE_BYTES = 90
_LABEL_BYTES = 40
# Small budgets go to more files rather than to more about each.
_TOKENS_A_SYMBOL = 100
_OVERVIEW_SHARE = 0.3
_MOST_IN_A_LINE = 8
_DAMPING = 0.85
# Around a focus the walk returns home sooner, so that near files outrank the repository's usual hubs.
_FOCUSED_DAMPING = 0.5
_ROUNDS = 15

Edges = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Focus:
    """The files that `label` stands for. Those of a search come best first, with the symbol found in each."""

    label: str
    files: Sequence[str]
    symbols: Mapping[str, str]


def draw(worktree: Worktree, focus: Focus | None, max_tokens: int) -> RepoMap:
    complete = worktree.scanned.is_set()
    entries = {entry.path: entry for entry in worktree.entries()}
    imports = worktree.import_edges()
    importers: dict[str, list[Entry]] = defaultdict(list)
    for path in entries:
        for target in imports.get(path, ()):
            importers[target].append(entries[path])
    most_symbols = max(2, min(_MOST_SYMBOLS, max_tokens // _TOKENS_A_SYMBOL))
    budget = min(max_tokens, _MOST_TOKENS)
    opening = "" if focus else _overview(worktree, entries, int(budget * _OVERVIEW_SHARE))
    left = budget - _tokens(opening + _heading(len(entries), len(entries), focus, complete=complete))
    blocks: dict[str, str] = {}
    for path in _ranked(entries, imports, focus):
        wanted = focus.symbols.get(path, "") if focus else ""
        symbols = _main_symbols(entries[path], importers[path], wanted)[:most_symbols]
        choices = (_block(entries[path], len(importers[path]), symbols), f"- `{path}`\n")
        block = next((each for each in choices if _tokens(each) <= left), None)
        if block is not None:
            blocks[path] = block
            left -= _tokens(block)
        if block != choices[0]:
            break
    heading = _heading(len(blocks), len(entries), focus, complete=complete)
    return RepoMap(opening + heading + "".join(blocks.values()), [*blocks])


def _overview(worktree: Worktree, entries: Mapping[str, Entry], budget: int) -> str:
    """Its lines take an item in turn, for as long as the budget lasts."""
    product = {path: entry for path, entry in entries.items() if role_of(entry) is FileRole.PRODUCT}
    manifests = worktree.manifests()
    lines = {
        "Entry points": entry_points(product, manifests),
        "Packages": packages(product, manifests),
        "Docs": main_docs([doc.path for doc in worktree.docs()]),
    }
    shown = dict.fromkeys(lines, 0)
    text = ""
    for label in [*lines] * _MOST_IN_A_LINE:
        tried = shown | {label: shown[label] + 1}
        longer = "".join(_listing(each, items, tried[each]) for each, items in lines.items())
        if _tokens(f"{longer}\n") <= budget:
            shown, text = tried, longer
    return text and f"{text}\n"


def _listing(label: str, items: Sequence[str], count: int) -> str:
    rest = f", and {len(items) - count:,} more" if len(items) > count else ""
    return f"{label}: {', '.join(items[:count])}{rest}\n" if items[:count] else ""


def _ranked(entries: Mapping[str, Entry], imports: Edges, focus: Focus | None) -> list[str]:
    standing = {path: 1 if role_of(entry) is FileRole.PRODUCT else _ASIDE for path, entry in entries.items()}
    central = _page_rank(imports, standing, _DAMPING)
    # A file that only passes on imports, or defines one constant, says little however many use it.
    worth = {path: standing[path] * math.log(2 + _symbol_count(entry)) for path, entry in entries.items()}
    ranked = sorted(entries, key=lambda path: (-math.sqrt(central[path]) * worth[path], path))
    if focus is None:
        return ranked
    seeds = set(focus.files)
    inside = [path for path in (focus.files if focus.symbols else ranked) if path in seeds and path in entries]
    near = _nearness(imports, {path: 1 / place for place, path in enumerate(inside, 1)})
    around = sorted((entries.keys() & near.keys()) - seeds, key=lambda path: (-near[path] * worth[path], path))
    return inside + around


def _nearness(imports: Edges, focus: Mapping[str, float]) -> dict[str, float]:
    """How near each file is to those of `focus`, along imports in either direction. Unconnected files are left out."""
    neighbours = {path: list(targets) for path, targets in imports.items()}
    for path, targets in imports.items():
        for target in targets:
            neighbours.setdefault(target, []).append(path)
    return _page_rank(neighbours, focus, _FOCUSED_DAMPING)


def _page_rank(edges: Edges, home: Mapping[str, float], damping: float) -> dict[str, float]:
    """Each file starts with its share of `home`, and hands most of what it has along its edges."""
    ranks = dict(home)
    for _ in range(_ROUNDS):
        earlier, ranks = ranks, dict(home)
        for path, rank in earlier.items():
            targets = edges.get(path, ())
            share = damping * rank / max(1, len(targets))
            for target in targets:
                ranks[target] = ranks.get(target, 0) + share
    return ranks


def _symbol_count(entry: Entry) -> int:
    return sum(1 + len(symbol.members) for symbol in entry.facts.symbols if not is_pointer(symbol))


def _main_symbols(entry: Entry, importers: Sequence[Entry], wanted: str) -> list[Symbol]:
    """Its symbols: the one in focus, then those that most files name, then the longest."""
    uses: Counter[str] = Counter()
    for importer in importers:
        facts = importer.facts
        uses.update({*facts.uses, *(name for each in facts.imports for name in each.names)})
    in_focus = (wanted, wanted.partition(".")[0])
    named = [symbol for symbol in entry.facts.symbols if not symbol.name.rpartition("::")[2].startswith("*")]
    symbols = [symbol for symbol in named if symbol.exported or symbol.name in in_focus] or named
    return sorted(symbols, key=lambda each: (each.name not in in_focus, -uses[each.name], each.start - each.end))


def _block(entry: Entry, importers: int, symbols: Sequence[Symbol]) -> str:
    used = f" (imported by {importers:,})" if importers else ""
    purpose = clip(one_line(purpose_of(entry)), _PURPOSE_BYTES)
    names = ", ".join(f"{one_line(symbol.name)} L{symbol.start}" for symbol in symbols)
    return f"- `{entry.path}`{used}" + (f" — {purpose}" if purpose else "") + (f"\n  {names}\n" if names else "\n")


def _heading(shown: int, total: int, focus: Focus | None, *, complete: bool) -> str:
    subject = f"Around {clip(one_line(focus.label), _LABEL_BYTES)}" if focus else "Most central"
    unfinished = "" if complete else ", still being read"
    return f"# {subject}: {shown:,} of {counted(total, 'source file')}{unfinished}\n\n"


def _tokens(text: str) -> int:
    estimate = estimate_tokens(text) - (1 - _ASCII_SHARE) * estimate_tokens(text.encode("ascii", "ignore").decode())
    return max(math.ceil(estimate), math.ceil(len(text.encode()) / 4))
