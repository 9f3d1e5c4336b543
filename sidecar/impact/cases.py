"""Picks, in each of the first test files, the tests that reach the change or are named like it."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sidecar.api.impact_text import TESTS_SHOWN
from sidecar.api.impact_values import TestToRun
from sidecar.brains.index.path_rules import is_test
from sidecar.impact.changes import Changes
from sidecar.impact.choose_tests import callers_of, name_parts
from sidecar.impact.edits import edited_text
from sidecar.impact.users import Usage, spelled_as
from sidecar.impact.versions import TEST
from sidecar.symbols.index import SymbolIndex
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS, Definition
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import clip

_MOST_CASES = 3
_MOST_NAMES = 60
_TITLE_BYTES = 70
_CASE = re.compile(r"(?i)test")
# Where an annotation marks a test, its name may be anything.
_ANNOTATED = (".java", ".kt", ".cs", ".rs", ".swift")
# What a test gains by being in the diff, or by using a changed symbol or a caller. A word of its name gives at most 1.
_EDITED, _USE, _CALLER = 9.0, 3.0, 1.5


def with_cases(
    index: SymbolIndex, meanings: Meanings, changes: Changes, usages: Sequence[Usage], tests: Sequence[TestToRun]
) -> list[TestToRun]:
    changed = [each for each in changes.symbols if each.kind and not is_test(each.symbol.path)]
    # Much uses a type, whatever has changed in it.
    types = {each.symbol for each in changed if each.before and each.before[0].kind in TYPE_KINDS}
    usages = [each for each in usages if each.symbol not in types]
    rare = list(callers_of(index, usages))[:_MOST_NAMES]
    direct = (each for each in usages if each.place.certain and each.within and not is_test(each.place.path))
    callers = list(dict.fromkeys(Symbol(each.place.path, each.within) for each in direct))[:_MOST_NAMES]
    outermost = {each.symbol for each in changes.outermost()} - types
    changed = [each for each in changed if each.symbol in outermost][:_MOST_NAMES]
    own_names = [name_parts(spelled_as(each).simple_name) for each in changed]
    names = [set(parts) for parts in (*own_names, *(each for each in map(name_parts, rare) if each[1:])) if parts]
    words = dict.fromkeys((part for each in changed for part in name_parts(edited_text(each))), 0.5)
    words |= dict.fromkeys((part for each in callers for part in name_parts(each.name)), 0.5)
    words |= dict.fromkeys((part for parts in own_names for part in parts), 1.0)
    found = []
    for test in tests[:TESTS_SHOWN]:
        uses = meanings.codebase.uses(test.path)
        lines = {use.line: _CALLER for name in rare for use in uses.named(name)}
        for caller in callers:  # A name that many define counts where it means this one.
            named = uses.named(caller.simple_name) if caller.simple_name not in rare else ()
            lines |= {use.line: _CALLER for use in named if caller in meanings.of(test.path, use.term)}
        own = (each.place for each in usages if each.place.path == test.path)
        lines |= {place.line: _USE if place.certain else _CALLER for place in own}
        edited = (each for each in changes.symbols if each.kind and each.symbol.path == test.path)
        lines |= {each.line: _EDITED for change in edited for each in change.after}
        cases = [each for each in meanings.codebase.table(test.path).definitions if _is_case(test.path, each)]
        found.append(replace(test, cases=_best(cases, lines, words, names) or None))
    return [*found, *tests[TESTS_SHOWN:]]


def _is_case(path: str, definition: Definition) -> bool:
    if definition.kind not in ("function", "method"):
        return definition.kind == TEST
    is_among_tests = is_test(path) or _CASE.match(definition.parent)
    is_marked = path.endswith(_ANNOTATED) and is_among_tests and "private " not in definition.signature
    return not definition.is_local and bool(is_marked or _CASE.match(definition.simple_name))


def _best(
    cases: Sequence[Definition], lines: Mapping[int, float], words: Mapping[str, float], names: Sequence[set[str]]
) -> list[str]:
    """A test that reaches nothing must have all the words of one of `names`, and little else if that is one word.

    A word counts for less the more of the file's tests have it.
    """
    titles = [each.name if each.kind == TEST else each.simple_name for each in cases]
    parts = [set(name_parts(title)) for title in titles]
    counts = Counter(word for own in parts for word in own)
    reaches = [max((lines.get(line, 0) for line in range(each.start, each.end + 1)), default=0) for each in cases]
    is_caller_common = reaches.count(_CALLER) > _MOST_CASES
    scores: dict[str, float] = {}
    for title, own, reach in zip(titles, parts, reaches, strict=True):
        shared = sorted(words.keys() & own)
        likeness = sum(words[word] / (1 + math.log(counts[word])) for word in shared)
        is_weak = reach == _CALLER and is_caller_common and len(shared) < 2
        if (reach and not is_weak) or any(name <= own and (len(name) > 1 or len(own) <= 2) for name in names):
            scores.setdefault(title, reach + likeness)
    best = sorted(scores, key=lambda title: -scores[title])
    return [clip(title, _TITLE_BYTES) for title in best[:_MOST_CASES]]
