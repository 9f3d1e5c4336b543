"""Ranks the test files for a change, by a weighted sum of signs that `bench/fit_tests.py` fits.

Each sign lies between 0 and 1, and counts for less the more tests share it.
"""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache, lru_cache
from itertools import islice

from sidecar.api.impact_values import ChangeKind, TestToRun
from sidecar.brains.index.path_rules import is_test, lineage
from sidecar.impact.changes import Changes
from sidecar.impact.history import Commits, companions
from sidecar.impact.users import Usage
from sidecar.symbols.index import SymbolIndex
from sidecar.syntax.registry import language_of, symbol_rules_of
from sidecar.syntax.resolver import folder_of, name_of
from sidecar.syntax.symbols.table import TYPE_KINDS
from sidecar.syntax.symbols.terms import simple_name
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import counted


class Sign(StrEnum):
    """In the order in which they are given as a test's reason."""

    USES = auto()
    SAME_NAME = auto()
    MAY_USE = auto()
    NAMES = auto()
    CHANGED_WITH = auto()
    NAMES_CALLER = auto()
    IMPORTS = auto()
    IMPORTS_IMPORTER = auto()
    LIKE_NAME = auto()
    NAMED_FOR_SYMBOL = auto()
    SHARES_WORDS = auto()
    NEAR = auto()
    HOLDS_CASES = auto()


# Fitted on 260 commits of click, fastify, gin, httpx, pytest, rack and werkzeug.
WEIGHTS = {
    Sign.USES: 0.6,
    Sign.SAME_NAME: 1.6,
    Sign.MAY_USE: 0.4,
    Sign.NAMES: 2.1,
    Sign.CHANGED_WITH: 3.5,
    Sign.NAMES_CALLER: 0.3,
    Sign.IMPORTS: 1.6,
    Sign.IMPORTS_IMPORTER: 0.6,
    Sign.LIKE_NAME: 2.1,
    Sign.NAMED_FOR_SYMBOL: 3.2,
    Sign.SHARES_WORDS: 4.0,
    Sign.NEAR: 0.4,
    Sign.HOLDS_CASES: 0.9,
}
MOST_TESTS = 20

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_WORD = re.compile(r"[A-Za-z_]\w{3,}")
_TEST_WORDS = frozenset({"test", "spec", "unit", "it", "src", "lib", "main", "java", "kotlin"})
_FOLDER_FILES = frozenset({"__init__", "index", "mod", "lib", "main", "base", "test", "tests"})
_CASES = re.compile(
    r"(?i:^(test|spec)s?[_.-]|[._-](test|spec)s?[.-])|[a-z](Tests?|Spec|IT|TestCase)\.|^Test[A-Z]|\.bats$"
)
_SUPPORT = re.compile(
    r"(?i)(^|/)(__init__|conftest|\w*helpers?|\w*utils?|setup|mod)\.\w+$|(^|/)_*(testdata|fixtures?|mocks?)_*/"
)
_WITH_INLINE_TESTS = (".rs", ".zig")
_INLINE_TESTS = re.compile(r'^\s*#\[(?:cfg\(|(?:\w+::)?)test\b|^\s*test ["\w{]', re.MULTILINE)
_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "composer.json", "Gemfile", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "build.sbt", "Package.swift", "pubspec.yaml", "mix.exs", "build.zig"),
)
_RARE_WORDS = "has rare words of the changed lines"
_WORDS_NAMED = 3
_MOST_FILES = 30
_MOST_NAMES = 40
_MOST_WORDS = 60
_MOST_IMPORTERS = 50
_FEW_MEMBERS = 10
_LEAST_SHARE = 0.4
# A name that more files define says nothing of any one of them.
_MOST_NAMESAKES = 2


@dataclass(frozen=True, slots=True)
class Evidence:
    """`why` is empty for a sign that is no reason by itself."""

    strength: float
    why: str


Signs = Mapping[str, Mapping[Sign, Evidence]]


class TestFiles:
    """A worktree's tests, by the words of their paths."""

    def __init__(self, paths: frozenset[str]) -> None:
        self.paths = paths
        self.by_subject: defaultdict[str, list[str]] = defaultdict(list)
        self.by_word: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(paths):
            self.by_subject["".join(_subject(path))].append(path)
            for word in _path_words(path):
                self.by_word[word].append(path)

    def rarity(self, count: int) -> float:
        """1 for what a single test has, and 0 for what all have."""
        return math.log((len(self.paths) + 1) / count) / math.log(len(self.paths) + 1) if count else 1


@lru_cache(maxsize=2)
def _test_files(paths: frozenset[str]) -> TestFiles:
    return TestFiles(frozenset(filter(_is_test, paths)))


@lru_cache(maxsize=1 << 16)
def _is_test(path: str) -> bool:
    return is_test(path) and language_of(path) is not None


@lru_cache(maxsize=1 << 16)
def _family(path: str) -> str:
    return symbol_rules_of(path).family if language_of(path) else ""


def callers_of(index: SymbolIndex, usages: Sequence[Usage]) -> dict[str, Usage]:
    """The names of the code that uses the changed symbols, each with one use, but for those that many define."""
    callers = {
        simple_name(part): each
        for each in usages
        if each.place.certain and each.within and not _is_test(each.place.path)
        for part in each.within.split(".")
    }
    named = islice(callers.items(), 2 * _MOST_NAMES)
    return {name: usage for name, usage in named if len(index.defining(name)) <= _MOST_NAMESAKES}


def choose_tests(
    index: SymbolIndex,
    changes: Changes,
    paths: Sequence[str],
    usages: Sequence[Usage],
    commits: Commits,
    *,
    may_quote: bool,
) -> list[TestToRun]:
    """The tests that the change itself has touched come first. `paths` are all its files."""
    gatherer = TestSigns(index, changes, paths, usages, commits)
    signs = gatherer.gather()
    ranked = sorted(signs, key=lambda path: (-score(signs[path]), path))
    ranked = _users_first(ranked, signs, _frequent_users(changes, usages))
    found = {path: why for path in ranked if (why := _reason(signs[path]))}
    touched = [path for path in paths if _is_test(path) and index.worktree.entry(path) and _holds_cases(index, path)]
    first = dict.fromkeys(sorted(touched, key=lambda path: -score(signs.get(path, {}))), "is among these files")
    first |= dict.fromkeys(_with_edited_tests(changes), "has tests that this work changes")
    versions = (pair.new for pair in changes.pairs if pair.new and pair.path.endswith(_WITH_INLINE_TESTS))
    inline = {each.path: "has tests of its own" for each in versions if _INLINE_TESTS.search(each.source.unmasked_text)}
    ordered = [*first, *list(inline)[:1], *list(found)[:3], *inline, *found]
    reasons = found | inline | first
    chosen = list(dict.fromkeys(ordered))[: MOST_TESTS + len(first)]
    for path in chosen:
        if may_quote and reasons[path] == _RARE_WORDS and (words := gatherer.words_in(path)):
            reasons[path] += f" ({', '.join(words)})"
    return [TestToRun(path, reasons[path]) for path in chosen]


def _with_edited_tests(changes: Changes) -> list[str]:
    """The Rust files whose own tests the diff adds or changes. Those with more added tests come first."""
    added: Counter[str] = Counter()
    for change in changes.symbols:
        path = change.symbol.path
        if (
            change.new
            and change.kind not in (None, ChangeKind.UNCHANGED)
            and path.endswith(_WITH_INLINE_TESTS)
            and not _is_test(path)
        ):
            lines = change.new.lines
            functions = (each for each in change.after if each.kind in ("function", "method", "test"))
            if any(_INLINE_TESTS.search("\n".join(lines[each.start - 1 : each.line])) for each in functions):
                added[path] += change.old is None
    return [path for path, _ in added.most_common()]


def _frequent_users(changes: Changes, usages: Sequence[Usage]) -> set[str]:
    """The tests with several certain uses of a changed symbol, unless it is a type or very many tests use it."""
    types = {each.symbol for each in changes.symbols if (each.after or each.before)[0].kind in TYPE_KINDS}
    counts: defaultdict[Symbol, Counter[str]] = defaultdict(Counter)
    for each in usages:
        if each.place.certain and each.symbol not in types and _is_test(each.place.path):
            counts[each.symbol][each.place.path] += 1
    rare = (own for own in counts.values() if len(own) <= MOST_TESTS)
    return {path for own in rare for path, count in own.items() if count > 1}


def _users_first(ranked: Sequence[str], signs: Signs, users: Collection[str]) -> list[str]:
    """Moves `users` ahead of the first test that only names a symbol, or only changed with its file before."""

    def is_indirect(own: Mapping[Sign, Evidence]) -> bool:
        reasons = [own[sign].why for sign in (Sign.NAMES, Sign.CHANGED_WITH) if sign in own]
        is_related = Sign.CHANGED_WITH in own and Sign.LIKE_NAME in own and own[Sign.LIKE_NAME].why
        return Sign.USES not in own and not is_related and _reason(own) in reasons

    start = next((count for count, path in enumerate(ranked) if is_indirect(signs[path])), len(ranked))
    return list(dict.fromkeys([*ranked[:start], *(path for path in ranked if path in users), *ranked]))


def score(signs: Mapping[Sign, Evidence]) -> float:
    return sum(WEIGHTS[sign] * evidence.strength for sign, evidence in signs.items())


def _reason(signs: Mapping[Sign, Evidence]) -> str:
    """The plainest of those that are not far weaker than the strongest."""
    given = [signs[sign] for sign in Sign if sign in signs and signs[sign].why]
    least = max((each.strength for each in given), default=0) / 2
    return next((each.why for each in given if each.strength >= least), "")


class TestSigns:
    """Gathers what speaks for each test. For one question, on the symbols' thread."""

    def __init__(
        self, index: SymbolIndex, changes: Changes, paths: Sequence[str], usages: Sequence[Usage], commits: Commits
    ) -> None:
        self._index = index
        self._changes = changes
        self._usages = usages
        self._commits = commits
        self._tests = _test_files(index.worktree.source_paths())
        sizes = Counter(each.symbol.path for each in changes.symbols if each.kind)
        code = sorted(paths, key=lambda path: (_is_test(path), language_of(path) is None, -sizes[path]))
        self._paths = [path for path in code if not _is_test(path) or not _holds_cases(index, path)][:_MOST_FILES]
        self._found: defaultdict[str, dict[Sign, Evidence]] = defaultdict(dict)
        self._shared_words: list[tuple[float, str, str, Collection[str]]] = []
        self._package_of = cache(self._find_package)

    def words_in(self, test: str) -> list[str]:
        """The rarest words of the changed lines that it has. They are source text, but never a secret's."""
        pairs = {pair.path: pair for pair in self._changes.pairs}
        shown = (
            word
            for _, word, home, tests in sorted(self._shared_words, key=lambda each: -each[0])
            if test in tests and any(each and word in each.source.text for each in (pairs[home].new, pairs[home].old))
        )
        return list(islice(shown, _WORDS_NAMED))

    def gather(self) -> Signs:
        self._add(Sign.USES, self._uses(certain=True))
        self._add(Sign.MAY_USE, self._uses(certain=False))
        self._add(Sign.NAMES, self._names())
        self._add(Sign.NAMES_CALLER, self._callers())
        self._add(Sign.SHARES_WORDS, self._words())
        self._add(Sign.NAMED_FOR_SYMBOL, self._named_for_symbols())
        self._add(Sign.IMPORTS, self._importers())
        self._add(Sign.IMPORTS_IMPORTER, self._second_importers())
        self._add(Sign.SAME_NAME, self._namesakes())
        self._add(Sign.LIKE_NAME, self._like_names())
        self._add(Sign.CHANGED_WITH, self._companions())
        self._add_traits()
        return self._found

    def _add(self, sign: Sign, hints: Iterable[tuple[Collection[str], float, str]]) -> None:
        """Each hint has its tests, strength and reason. Several add up as independent chances do."""
        doubts: dict[str, float] = {}
        best: dict[str, tuple[float, str]] = {}
        for tests, strength, why in hints:
            for test in tests:
                doubts[test] = doubts.get(test, 1) * (1 - 0.6 * strength)
                if strength > best.setdefault(test, (strength, why))[0]:
                    best[test] = (strength, why)
        for test, doubt in doubts.items():
            self._found[test][sign] = Evidence(1 - doubt, best[test][1])

    def _hint(
        self, paths: Iterable[str], why: str, share: float = 1, home: str = ""
    ) -> tuple[Collection[str], float, str]:
        """A name or word from the file `home` speaks only for the tests whose language can use that file."""
        tests = self._tests.paths.intersection(paths)
        if family := _family(home):
            tests = frozenset(each for each in tests if _family(each) == family)
        return tests, share * self._tests.rarity(len(tests)) ** 2, why

    def _uses(self, *, certain: bool) -> Iterator[tuple[Collection[str], float, str]]:
        files = defaultdict(set)
        for usage in self._usages:
            if usage.place.certain == certain:
                files[usage.symbol].add(usage.place.path)
        verb = "uses" if certain else "may use"
        return (self._hint(paths, f"{verb} {symbol.name}") for symbol, paths in files.items())

    def _changed_names(self) -> dict[str, tuple[str, float]]:
        """Each with its file and its share. A large type's name says little of a change to a few of its members."""
        changed = [each for each in self._changes.symbols if each.kind and each.symbol.path in self._paths]
        counts = Counter((each.symbol.path, each.name.rpartition(".")[0]) for each in changed)
        sizes = Counter(
            (pair.path, name.rpartition(".")[0])
            for pair in self._changes.pairs
            if pair.new and pair.path in self._paths
            for name in pair.new.symbols
        )
        found: dict[str, tuple[str, float]] = {}
        for each in changed:
            path, parts = each.symbol.path, each.name.split(".")
            for count, part in enumerate(parts, 1):
                owner = (path, ".".join(parts[:count]))
                share = 1 if sizes[owner] <= _FEW_MEMBERS else max(_LEAST_SHARE, min(1, counts[owner] / sizes[owner]))
                found.setdefault(simple_name(part), (path, share))
        return dict(islice(found.items(), _MOST_NAMES))

    def _naming(self, name: str) -> Iterator[str]:
        """The files with the name, or with that of a test for it."""
        bare = name.strip("_")
        for spelling in (name, f"test_{bare}", f"test{bare}") if bare else ():
            yield from self._index.mentioning(spelling)

    def _names(self) -> Iterator[tuple[Collection[str], float, str]]:
        for name, (path, share) in self._changed_names().items():
            yield self._hint(self._naming(name), f"names {name}", share, path)

    def _callers(self) -> Iterator[tuple[Collection[str], float, str]]:
        own, callers = self._changed_names(), callers_of(self._index, self._usages)
        names = [name for name in callers if name not in own][:_MOST_NAMES]
        for name in names:
            why = f"names {name}, which uses {callers[name].symbol.name}"
            yield self._hint(self._naming(name), why, len(names) ** -0.5, callers[name].place.path)

    def _words(self) -> Iterator[tuple[Collection[str], float, str]]:
        """A word of the changed lines says more the fewer files have it, tests or not."""
        words: Counter[str] = Counter()
        homes: dict[str, str] = {}
        for pair in self._changes.pairs:
            if pair.path in self._paths:
                before, after = (set(each.lines) if each else set() for each in (pair.old, pair.new))
                own = [word for line in sorted(before ^ after) for word in _WORD.findall(line)]
                words.update(own)
                homes = dict.fromkeys(own, pair.path) | homes
        chosen = sorted(words, key=lambda word: (-len(_PART.findall(word)), -words[word]))[:_MOST_WORDS]
        for word in chosen:
            files = self._index.mentioning(word)
            tests, strength, why = self._hint(files, _RARE_WORDS, max(1, len(files) - 1) ** -0.5, homes[word])
            self._shared_words.append((strength, word, homes[word], tests))
            yield tests, strength, why

    def _named_for_symbols(self) -> Iterator[tuple[Collection[str], float, str]]:
        for name, (path, share) in self._changed_names().items():
            for word in sorted(set(name_parts(name))):
                yield self._hint(
                    self._tests.by_word.get(word, ()), f"is named like {name}", share / len(name_parts(name)), path
                )

    def _importers(self) -> Iterator[tuple[Collection[str], float, str]]:
        return (self._hint(self._index.importers(path), f"imports {_label(path)}") for path in self._paths)

    def _second_importers(self) -> Iterator[tuple[Collection[str], float, str]]:
        for path in self._paths:
            between = sorted(each for each in self._index.importers(path) if not _is_test(each))
            for other in between if len(between) <= _MOST_IMPORTERS else ():
                tests = [*self._index.importers(other), *self._named_after(other)]
                yield self._hint(tests, f"tests {_label(other)}, which imports {_label(path)}", len(between) ** -0.5)

    def _namesakes(self) -> Iterator[tuple[Collection[str], float, str]]:
        for path in self._paths:
            yield self._hint(self._named_after(path), f"is named after {_label(path)}")
        certain = (each for each in self._usages if each.place.certain and not _is_test(each.place.path))
        users = {each.place.path: each.symbol.name for each in certain if each.place.path not in self._paths}
        for path, name in islice(users.items(), _MOST_IMPORTERS):
            why = f"is named after {_label(path)}, which uses {name}"
            yield self._hint(self._named_after(path), why, len(users) ** -0.5, path)

    def _named_after(self, path: str) -> list[str]:
        return self._in_package(self._tests.by_subject.get("".join(_subject(path)), ()), path)

    def _in_package(self, tests: Sequence[str], path: str) -> list[str]:
        """If the file's own package has tests, a like name in another is chance."""
        package = self._package_of(folder_of(path)) if tests else ""
        return [each for each in tests if each.startswith(package)]

    def _find_package(self, folder: str) -> str:
        """The start of the paths in the nearest package. It is empty if that is the root, or has no tests."""
        for each in sorted(filter(None, lineage(folder)), key=len, reverse=True):
            start = f"{self._index.worktree.root}/{each}/"
            if any(os.path.isfile(start + name) for name in _MANIFESTS):
                return f"{each}/" if any(test.startswith(f"{each}/") for test in self._tests.paths) else ""
        return ""

    def _like_names(self) -> Iterator[tuple[Collection[str], float, str]]:
        for path in self._paths:
            subject = _subject(path)
            for word in sorted(_path_words(path)):
                why, share = (f"is named like {_label(path)}", len(subject) ** -0.5) if word in subject else ("", 0.5)
                yield self._hint(self._in_package(self._tests.by_word.get(word, ()), path), why, share, path)

    def _companions(self) -> Iterator[tuple[Collection[str], float, str]]:
        for path in self._paths:
            total, others = companions(self._commits, path)
            for test in sorted(self._tests.paths.intersection(others)):
                why = f"changed with {_label(path)} in {counted(others[test], 'commit')}"
                yield [test], math.sqrt(others[test] / (total + 2)), why

    def _add_traits(self) -> None:
        """What makes a test likelier, but is no reason to run it."""
        folders = {folder_of(path) for path in self._paths}
        for path, signs in self._found.items():
            signs[Sign.HOLDS_CASES] = Evidence(_holds_cases(self._index, path), "")
            if _tested_folder(path) in folders:
                signs[Sign.NEAR] = Evidence(1, "")


def _holds_cases(index: SymbolIndex, path: str) -> float:
    """A file among the tests that several others import is there to serve them."""
    if _CASES.search(name_of(path)):
        return 1
    return 0 if _SUPPORT.search(path) or index.worktree.importer_count(path) > 1 else 0.5


def _tested_folder(test: str) -> str:
    return re.sub(r"/?\b_*(tests?|specs?)_*$", "", folder_of(test)).replace("src/test/", "src/main/")


def name_parts(name: str) -> list[str]:
    words = (word.lower() for word in _PART.findall(name))
    singular = (word.removesuffix("s") if len(word) > 3 else word for word in words)
    return [word for word in singular if word not in _TEST_WORDS]


def _subject(path: str) -> list[str]:
    """What a file is about, by its name; or by its folder's, if it has a name such as `index`."""
    stem = name_of(path).rpartition(".")[0] or name_of(path)
    return name_parts(name_of(folder_of(path)) if stem in _FOLDER_FILES else stem)


def _label(path: str) -> str:
    """A name such as `__init__.py` comes with its folder's."""
    return "/".join(path.split("/")[-2:]) if name_of(path).partition(".")[0] in _FOLDER_FILES else name_of(path)


def _path_words(path: str) -> set[str]:
    return set(name_parts(path.rpartition(".")[0] or path))
