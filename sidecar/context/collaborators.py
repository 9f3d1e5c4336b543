"""Writes a file's imports, importers and tests: by name while they are few, and otherwise summed up by folder."""

from collections import Counter
from collections.abc import Collection, Sequence

from sidecar.brains.index.path_rules import is_test
from sidecar.syntax.resolver import folder_of, name_of

_MOST_NAMED = 12
_MOST_TESTS_NAMED = 8
_LIKELIEST_TESTS = 4
_MOST_FOLDERS = 8


def collaborator_lines(imports: Collection[str], importers: Collection[str]) -> list[str]:
    users = [path for path in importers if not is_test(path)]
    lists = (("Imports", sorted(imports)), ("Imported by", sorted(users)))
    return [
        f"{title}: {_named(paths)}" if len(paths) <= _MOST_NAMED else f"{title} {len(paths):,}: {_summed(paths)}"
        for title, paths in lists
        if paths
    ]


def lines_for_tests(path: str, importers: Collection[str]) -> list[str]:
    """Of many, those are named whose paths have the file's own name."""
    tests = sorted(filter(is_test, importers))
    if len(tests) <= _MOST_TESTS_NAMED:
        return [_named(tests)] if tests else []
    stem = name_of(path).partition(".")[0].lower()
    stem = name_of(folder_of(path)).lower() if stem in ("__init__", "index", "mod") else stem
    alike = sorted((each for each in tests if stem in each.lower()), key=lambda at: (stem not in name_of(at), len(at)))
    named = sorted(alike[:_LIKELIEST_TESTS])
    rest = [each for each in tests if each not in named]
    return [f"{_named(named)} and {len(rest):,} more: {_summed(rest)}" if named else f"{len(rest):,}: {_summed(rest)}"]


def _named(paths: Sequence[str]) -> str:
    """Such as `src/{cart.py,tax.py}, main.py`."""
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        by_folder.setdefault(path.removesuffix(name_of(path)), []).append(name_of(path))
    return ", ".join(
        f"{folder}{{{','.join(names)}}}" if folder and len(names) > 1 else ", ".join(folder + name for name in names)
        for folder, names in by_folder.items()
    )


def _summed(paths: Sequence[str]) -> str:
    """By the deepest folders of which there are few enough. If even the shallowest are many, the fullest of them."""
    folders = [folder_of(path).split("/") for path in paths]
    counts: Counter[str] = Counter()
    for depth in range(1, max(map(len, folders)) + 1):
        deeper = Counter("/".join(folder[:depth]) for folder in folders)
        if len(counts) > 1 and len(deeper) > _MOST_FOLDERS:
            break
        counts = deeper
    fullest = counts.most_common(_MOST_FOLDERS)
    rest = len(paths) - sum(count for _, count in fullest)
    return ", ".join(f"{folder or '.'}/ {count}" for folder, count in fullest) + (f", elsewhere {rest}" if rest else "")
