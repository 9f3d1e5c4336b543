"""Which file imports which, kept current one change at a time. A large repository has millions of records here.

After any sequence of updates the graph equals one built afresh from the same files. A file is resolved again only when
its own facts change, what the manifests of its language say of imports does, or the answer to a question that it
asked may have. A file that takes a name through a barrel imports both the barrel and the file that defines the name.
"""

import sys
import time
import zlib
from array import array
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import lru_cache, partial
from typing import Any

from sidecar.syntax.barrels import Origins, origins_of, own_names
from sidecar.syntax.boundaries import Boundaries, is_linking
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.javascript.resolver import JavaScriptResolver
from sidecar.syntax.languages import LISTED
from sidecar.syntax.registry import language_of
from sidecar.syntax.resolver import (
    ANY_NAME,
    FEW_SCOPES,
    Key,
    Lookup,
    Resolver,
    exports_key,
    file_key,
    is_outside,
    modules_key,
    name_of,
    reexports_key,
)

# Processor time for one file's imports, so that no file holds up the others.
DEADLINE_SECONDS = 1.0
_ANSWERS_BETWEEN_LOOKS = 16
_CUT: Key = ("/cut by the deadline", "")


class Relation:
    """Pairs of a file and a string, which can be read from either side."""

    def __init__(self, saved: Mapping[str, tuple[str, ...]] | None = None) -> None:
        self._values = dict(saved or {})
        holders = defaultdict(list)
        for path, values in self._values.items():
            for value in values:
                holders[value].append(path)
        # Most values have one file, which then stands without a set around it.
        self._files: dict[str, str | set[str]] = {
            value: set(paths) if len(paths) > 1 else paths[0] for value, paths in holders.items()
        }

    def saved(self) -> dict[str, tuple[str, ...]]:
        return self._values.copy()

    def values_of(self, path: str) -> Collection[str]:
        return self._values.get(path, ())

    def files_of(self, value: str) -> Collection[str]:
        files = self._files.get(value, ())
        return (files,) if isinstance(files, str) else files

    def assign(self, path: str, values: Iterable[str]) -> set[str]:
        """Replaces the file's values, and returns those that it gained or lost."""
        old = set(self._values.pop(path, ()))
        new = set(map(sys.intern, values))
        if new:
            self._values[path] = tuple(new)
        for value in new - old:
            files = self._files.setdefault(value, path)
            if isinstance(files, set):
                files.add(path)
            elif files != path:
                self._files[value] = {files, path}
        for value in old - new:
            files = self._files[value]
            if isinstance(files, set) and len(files) > 1:
                files.remove(path)
            else:
                del self._files[value]
        return old ^ new


class Questions:
    """Which file asked about which key. Keys are kept as hashes: a collision only resolves a file once too often."""

    def __init__(self, scopes: Any = None, hashes: Mapping[str, bytes] | None = None) -> None:
        self._scopes = Relation(scopes)
        self._hashes = dict(hashes or {})

    def saved(self) -> tuple[Any, dict[str, bytes]]:
        return self._scopes.saved(), self._hashes.copy()

    def assign(self, path: str, keys: Collection[Key]) -> None:
        self._scopes.assign(path, {scope for scope, _ in keys})
        if keys:
            self._hashes[path] = array("I", map(_hash, keys)).tobytes()
        else:
            self._hashes.pop(path, None)

    def has_asked(self, path: str, scope: str) -> bool:
        return path in self._scopes.files_of(scope)

    def askers(self, keys: Collection[Key]) -> set[str]:
        hashes = set(map(_hash, keys))
        candidates = set[str]().union(*map(self._scopes.files_of, {scope for scope, _ in keys}))
        return {path for path in candidates if not hashes.isdisjoint(array("I", self._hashes[path]))}


def _hash(key: Key) -> int:
    """The same in every process, unlike Python's own."""
    return zlib.crc32("\0".join(key).encode(errors="replace"))


class Offers:
    """The files that offer each name in each scope."""

    def __init__(self) -> None:
        self.files: dict[str, dict[str, tuple[str, ...]]] = {}

    def add(self, path: str, keys: Iterable[Key]) -> None:
        alone = (path,)
        for scope, name in keys:
            names = self.files.setdefault(scope, {})
            names[name] = names[name] + alone if name in names else alone

    def remove(self, path: str, keys: Iterable[Key]) -> None:
        for scope, name in keys:
            names = self.files[scope]
            if others := tuple(other for other in names.pop(name) if other != path):
                names[name] = others
            elif not names:
                del self.files[scope]


def is_manifest(path: str) -> bool:
    """Whether the file's text bears on how imports resolve. A manifest can be a source file too, as `setup.py` is."""
    return _is_manifest_name(name_of(path))


@lru_cache(maxsize=256)
def _is_manifest_name(name: str) -> bool:
    return is_linking(name) or JavaScriptResolver.reads(name) or any(each.reads(name) for each in LISTED)


def _readers_of(name: str) -> list[type[Resolver]]:
    """A file that is no manifest by its name is one that a manifest of JavaScript refers to."""
    if JavaScriptResolver.reads(name) or not _is_manifest_name(name):
        return [JavaScriptResolver]
    return [each.language.resolver for each in LISTED if each.reads(name)]


class ImportGraph:
    """The imports between the files that it was given. It does no I/O and is not thread-safe."""

    def __init__(self, clock: Callable[[], float] = time.thread_time) -> None:
        self._clock = clock
        self._files: dict[str, Facts] = {}
        self._resolvers: dict[type[Resolver], Resolver] = {}
        self._offers = Offers()
        self._questions = Questions()
        self._edges = Relation()
        self._barrels: dict[str, Origins] = {}
        self._barrel_questions = Questions()
        self._asked_for = Relation()
        self._demands: set[str] = set()
        self._manifests: dict[str, str] = {}
        self._boundaries = Boundaries({})
        self._groups: dict[str, str] | None = None

    def saved(self) -> tuple[Any, ...]:
        """All that it has worked out, in built-in types. Later updates do not change it."""
        questions = (self._questions.saved(), self._barrel_questions.saved())
        return self._edges.saved(), self._asked_for.saved(), self._barrels.copy(), *questions

    def restore(self, files: Mapping[str, Facts], manifests: Mapping[str, str], saved: tuple[Any, ...]) -> None:
        """Makes an empty graph what one with these very files and manifests was, and resolves nothing."""
        self._update_manifests(manifests)
        self._demands.clear()
        self._files = dict(files)
        for path in files:
            self._offers.add(path, self._offers_of(path))
        edges, asked_for, self._barrels, questions, barrel_questions = saved
        self._edges, self._asked_for = Relation(edges), Relation(asked_for)
        self._questions, self._barrel_questions = Questions(*questions), Questions(*barrel_questions)

    @property
    def files(self) -> Mapping[str, Facts]:
        return self._files

    def update(self, files: Mapping[str, Facts | None], manifests: Mapping[str, str | None]) -> set[str]:
        """Applies changes, where None removes. Returns every present file whose imports or importers changed."""
        touched = self._update_manifests(manifests)
        is_empty = not self._files
        changed_keys: set[Key] = set()
        for path, facts in files.items():
            keys = self._store(path, facts)
            if not is_empty:
                changed_keys |= keys
        touched.update(files)
        touched |= self._update_barrels(touched | self._barrel_questions.askers(changed_keys))
        touched |= self._questions.askers(changed_keys)

        changed: set[str] = set()
        for path in touched:
            targets, lookup = self.resolve(path)
            targets |= self._behind_barrels(path, targets, lookup)
            self._questions.assign(path, lookup.keys)
            self._ask_for(path, lookup.asked_for)
            if difference := self._edges.assign(path, targets):
                changed.update(difference, [path])
                if self._groups and len(set(map(self._boundaries.home, (path, *difference)))) > 1:
                    self._groups = None
        return {path for path in changed if path in self._files}

    def imports(self, path: str) -> AbstractSet[str]:
        return frozenset(self._edges.values_of(path))

    def importers(self, path: str) -> AbstractSet[str]:
        return frozenset(self._edges.files_of(path))

    def groups(self) -> Mapping[str, str]:
        """For each repository's folder, one that it shares with those it has to do with. Empty if all share one."""
        if self._boundaries.links and self._groups is None:
            self._groups = self._boundaries.groups(
                (path, to) for path in self._files for to in self._edges.values_of(path)
            )
        return self._groups if self._groups and any(self._groups.values()) else {}

    def importer_count(self, path: str) -> int:
        """For any thread."""
        return len(self._edges.files_of(path))

    def is_asked_for(self, path: str) -> bool:
        """Whether an import would name this file, which is no source, if the graph had it. For any thread."""
        return bool(self._asked_for.files_of(path))

    def is_followed(self, path: str) -> bool:
        """Whether a manifest refers to this file, which makes it one too. For any thread."""
        return any(path in resolver.followed for resolver in self._resolvers.values())

    def take_demands(self) -> set[str]:
        """The paths for which one of those two answers has changed since the last call."""
        demands, self._demands = self._demands, set()
        return demands

    def consulted(self, path: str) -> AbstractSet[str]:
        """The folders, existing or not, in which a new file could change what this file's imports resolve to."""
        _, lookup = self.resolve(path)
        return {folder for folder in lookup.folders() if not is_outside(folder)}

    def resolve(self, path: str) -> tuple[set[str], Lookup]:
        """What the file imports directly now, and the questions that it took to tell. Nothing is stored."""
        lookup = self._lookup(path, self._files, self._offers.files)
        resolver = self._resolver_of(path)
        deadline = self._clock() + DEADLINE_SECONDS
        targets = set()
        for count, target in enumerate(resolver.resolve(path, self._files[path], lookup) if resolver else (), 1):
            if target and target != path:
                targets.add(target)
            if count % _ANSWERS_BETWEEN_LOOKS == 0 and self._clock() > deadline:
                lookup.keys.add(_CUT)
                break
        return targets, lookup

    def is_cut(self, path: str) -> bool:
        """Whether the deadline came before all of the file's imports were resolved. For any thread."""
        return self._questions.has_asked(path, _CUT[0])

    def locate(self, path: str, wanted: Import, absent: Mapping[str, Facts] | None = None) -> list[str]:
        """The files that one import would name in this file, if the `absent` files were there too."""
        files: Mapping[str, Facts] = ChainMap(self._files, dict(absent)) if absent else self._files
        language = language_of(path, files[path]) if path in files else None
        if language is None:
            return []
        resolver = self._resolver(language.resolver)
        lookup = self._lookup(path, files, self._offers_with(resolver, absent) if absent else self._offers.files)
        return sorted(set(filter(None, resolver.locate(path, files[path], wanted, lookup))))

    def _lookup(
        self, path: str, files: Mapping[str, Facts], offers: Mapping[str, Mapping[str, Sequence[str]]]
    ) -> Lookup:
        boundaries = self._boundaries
        return Lookup(files, offers, partial(boundaries.sees, boundaries.home(path)) if boundaries.links else None)

    def _update_boundaries(self, changes: Mapping[str, str | None]) -> set[str]:
        """Returns every file if the repositories see each other otherwise now."""
        if not changes:
            return set()
        self._manifests = {path: text for path, text in {**self._manifests, **changes}.items() if text is not None}
        earlier, self._boundaries = self._boundaries, Boundaries(self._manifests)
        if earlier.links == self._boundaries.links:
            return set()
        self._groups = None
        return set(self._files)

    def _ask_for(self, path: str, others: Collection[str]) -> None:
        is_new = {other for other in others if not self.is_asked_for(other)}
        changed = self._asked_for.assign(path, others)
        self._demands.update(other for other in changed if other in is_new or not self.is_asked_for(other))

    def _located(self, path: str, wanted: Import, lookup: Lookup) -> list[str]:
        resolver = self._resolver_of(path)
        return sorted(set(filter(None, resolver.locate(path, self._files[path], wanted, lookup)))) if resolver else []

    def _update_barrels(self, paths: Iterable[str]) -> set[str]:
        """Follows these files' re-exports again, and returns the importers of the names that now lead elsewhere."""
        affected: set[str] = set()
        for path in paths:
            old, new = self._barrels.pop(path, {}), {}
            lookup = self._lookup(path, self._files, self._offers.files)
            if path in self._files and self._files[path].reexports:
                new = self._barrels[path] = dict(origins_of(path, lookup, self._located))
            self._barrel_questions.assign(path, lookup.keys)
            if moved := {name for name, _ in old.items() ^ new.items()}:
                importers = (each for each in self._edges.files_of(path) if each in self._files)
                affected.update(each for each in importers if any(self._taking(each, moved)))
        return affected

    def _taking(self, path: str, names: AbstractSet[str]) -> Iterator[Import]:
        """The file's imports that take any of these names, from whatever module."""
        facts = self._files[path]
        return (entry for entry in (*facts.imports, *facts.members) if not names.isdisjoint(entry.names))

    def _behind_barrels(self, path: str, targets: set[str], lookup: Lookup) -> set[str]:
        found: set[str] = set()
        barrels = {barrel: self._barrels[barrel] for barrel in targets & self._barrels.keys()}
        for entry in (*self._files[path].imports, *self._files[path].members) if barrels else ():
            # Asking each barrel is quicker than locating an import, unless there are many.
            if len(barrels) > FEW_SCOPES or any(name in each for each in barrels.values() for name in entry.names):
                for origins in filter(None, map(barrels.get, self._located(path, entry, lookup))):
                    found.update(*(origins.get(name, ()) for name in entry.names))
        return found - {path}

    def _offers_with(
        self, resolver: Resolver, absent: Mapping[str, Facts]
    ) -> Mapping[str, Mapping[str, tuple[str, ...]]]:
        offers: dict[str, Any] = {}
        for path, facts in absent.items():
            language = language_of(path, facts)
            is_offered = language and self._resolver(language.resolver) is resolver and path not in self._files
            for scope, name in resolver.offers(path, facts) if is_offered else ():
                names = offers.setdefault(scope, ChainMap({}, self._offers.files.get(scope, {})))
                names[name] = (*names.get(name, ()), path)
        return ChainMap(offers, self._offers.files)

    def _store(self, path: str, facts: Facts | None) -> set[Key]:
        """Keeps or drops the facts, and returns the keys of the questions whose answers change with them."""
        old_offers = self._offers_of(path)
        earlier = self._files.pop(path, None)
        if facts is not None:
            self._files[path] = facts
        new_offers = self._offers_of(path)
        self._offers.remove(path, old_offers - new_offers)
        self._offers.add(path, new_offers - old_offers)

        keys = old_offers ^ new_offers
        keys |= {(scope, ANY_NAME) for scope, _ in keys}
        if (earlier is None) != (facts is None):
            keys.add(file_key(path))
        if (earlier.modules if earlier else ()) != (facts.modules if facts else ()):
            keys.add(modules_key(path))
        if (earlier.reexports if earlier else ()) != (facts.reexports if facts else ()):
            keys.add(reexports_key(path))
        if not (earlier and facts) or own_names(earlier) != own_names(facts):
            keys.add(exports_key(path))
        return keys

    def _update_manifests(self, changes: Mapping[str, str | None]) -> set[str]:
        """Rebuilds the resolvers whose manifests changed, and returns the files that they resolve."""
        affected = self._update_boundaries(changes)
        by_kind: defaultdict[type[Resolver], dict[str, str | None]] = defaultdict(dict)
        for path, text in changes.items():
            for kind in _readers_of(name_of(path)):
                by_kind[kind][path] = text
        for kind, own in by_kind.items():
            resolver = self._resolver(kind)
            if all(resolver.manifests.get(path) == text for path, text in own.items()):
                continue
            merged = sorted({**resolver.manifests, **own}.items())
            successor = kind({path: text for path, text in merged if text is not None})
            self._demands |= successor.followed ^ resolver.followed
            is_changed = successor.basis != resolver.basis
            paths = [path for path in self._files if self._resolver_of(path) is resolver] if is_changed else []
            for path in paths:
                self._offers.remove(path, self._offers_of(path))
            self._resolvers[kind] = successor
            for path in paths:
                self._offers.add(path, self._offers_of(path))
            affected.update(paths)
        return affected

    def _resolver(self, kind: type[Resolver]) -> Resolver:
        if kind not in self._resolvers:  # A new dictionary, since other threads go through it.
            self._resolvers = self._resolvers | {kind: kind({})}
        return self._resolvers[kind]

    def _resolver_of(self, path: str) -> Resolver | None:
        language = language_of(path, self._files[path]) if path in self._files else None
        return self._resolver(language.resolver) if language else None

    def _offers_of(self, path: str) -> set[Key]:
        resolver = self._resolver_of(path)
        return set(resolver.offers(path, self._files[path])) if resolver else set()
