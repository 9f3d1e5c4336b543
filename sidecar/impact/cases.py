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
from sidecar.impact.users import Usage
from sidecar.impact.versions import TEST
from sidecar.symbols.index import SymbolIndex
from sidecar.syntax.symbols.table import TYPE_KINDS, Definition
from sidecar.text import clip

_MOST_CASES = 3
_MOST_NAMES = 60
_TITLE_BYTES = 70
_CASE = re.compile(r"(?i)test")
# Where an annotation marks a test, its name may be anything.
_ANNOTATED = (".java", ".kt", ".cs", ".rs")
# What a test gains by being in the diff, or by using a changed symbol or a caller. A word of its name gives at most 1.
_EDITED, _USE, _CALLER = 9.0, 3.0, 1.5


def with_cases(
    index: SymbolIndex, changes: Changes, usages: Sequence[Usage], tests: Sequence[TestToRun]
) -> list[TestToRun]:
    changed = [each for each in changes.symbols if each.kind and not is_test(each.symbol.path)]
    # Much uses a type, whatever has changed in it.
    types = {each.symbol for each in changed if each.before and each.before[0].kind in TYPE_KINDS}
    usages = [each for each in usages if each.symbol not in types]
    callers = list(callers_of(index, usages))[:_MOST_NAMES]
    names = [each.symbol.simple_name for each in changed if each.symbol not in types][:_MOST_NAMES]
    words = dict.fromkeys((part for name in callers for part in name_parts(name)), 0.5)
    words |= dict.fromkeys((part for name in names for part in name_parts(name)), 1.0)
    found = []
    for test in tests[:TESTS_SHOWN]:
        uses = index.uses(test.path)
        lines = {use.line: _CALLER for name in callers for use in uses.named(name)}
        own = (each.place for each in usages if each.place.path == test.path)
        lines |= {place.line: _USE if place.certain else _CALLER for place in own}
        edited = (each for each in changes.symbols if each.kind and each.symbol.path == test.path)
        lines |= {each.line: _EDITED for change in edited for each in change.after}
        cases = [each for each in index.table(test.path).definitions if _is_case(test.path, each)]
        found.append(replace(test, cases=_best(cases, lines, words) or None))
    return [*found, *tests[TESTS_SHOWN:]]


def _is_case(path: str, definition: Definition) -> bool:
    if definition.kind not in ("function", "method"):
        return definition.kind == TEST
    is_among_tests = is_test(path) or _CASE.match(definition.parent)
    is_marked = path.endswith(_ANNOTATED) and is_among_tests and "private " not in definition.signature
    return not definition.is_local and bool(is_marked or _CASE.match(definition.simple_name))


def _best(cases: Sequence[Definition], lines: Mapping[int, float], words: Mapping[str, float]) -> list[str]:
    """A word counts for less the more of the file's tests have it."""
    names = [each.name if each.kind == TEST else each.simple_name for each in cases]
    shared = [words.keys() & name_parts(name) for name in names]
    counts = Counter(word for own in shared for word in own)
    scores: dict[str, float] = {}
    for case, name, own in zip(cases, names, shared, strict=True):
        reach = max((lines.get(line, 0) for line in range(case.start, case.end + 1)), default=0)
        likeness = sum(words[word] / (1 + math.log(counts[word])) for word in sorted(own))
        if reach or (len(own) > 1 and likeness >= 0.8):
            scores.setdefault(name, reach + likeness)
    best = sorted(scores, key=lambda name: -scores[name])
    return [clip(name, _TITLE_BYTES) for name in best[:_MOST_CASES]]
