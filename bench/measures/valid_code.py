"""How many files of current packages are called broken or get a damaged outline, and how much broken code is caught.

One set of packages was used to find what the grammars lack, and the other was held out. Every file counts as valid.
`--only` takes a language, and `--sample` is the number of each language's files that are then broken on purpose.
"""

import random
import re
from collections import Counter, defaultdict

from bench.figures import Figure, require
from bench.valid_code import corpus
from bench.valid_code.outlines import damage
from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.registry import read_facts, read_symbols, syntax_fault

_ONE_IN = 1000
_BROKEN, _UNSURE, _DAMAGED = "called broken", "unsure", "outline damaged"
# Their facts come from an outline of the file, or leave out the modules that only wrap others.
_TWO_READINGS = ("c", "cpp", "kotlin", "ruby")
# Such a line is nearly always code, and not in a string or a comment.
_CLOSING_LINE = re.compile(r"^[ \t]{0,4}(?:[)}];?|end|fi)$", re.MULTILINE)


def run(lab):
    for name in corpus.SETS:
        files = [
            each
            for each in corpus.files_of(lab.downloads, name)
            if each.language in (lab.options.only or [each.language])
        ]
        require(files, "No package has a file in that language.")
        yield from _figures(name, files)
    yield from _caught(files, lab.options)


def findings(file):
    """What is wrong with Sidecar's reading of a valid file, by kind."""
    facts, found = read_facts(file.path, file.text), {}
    if facts.error_line and (fault := syntax_fault(file.path, file.text)):
        found[_BROKEN if fault.is_sure else _UNSURE] = str(fault)
    wrong = file.language != "ruby" and damage(file, _spans(facts.symbols), nested=False)
    # Where both come from one tree that has no error, the table's ranges are those of the grammar.
    if not wrong and (facts.error_line or file.language in _TWO_READINGS):
        definitions = read_symbols(file.path, file.text)[0].definitions
        wrong = damage(file, [(each.name, each.start, each.end) for each in definitions], nested=True)
    return {**found, _DAMAGED: wrong} if wrong else found


def _spans(symbols):
    for each in symbols:
        yield each.name, each.start, each.end
        yield from _spans(each.members)


def _figures(name, files):
    failed = {file: found for file in files if (found := findings(file))}
    totals = Counter(file.language for file in files)
    for language, total in sorted(totals.items()):
        own = {f"{file.package}/{file.path}": found for file, found in failed.items() if file.language == language}
        yield Figure(f"{language}, {name}", _counts(own.values(), total), data=own)
    yield Figure(f"all packages {name}", _counts(failed.values(), len(files)))
    wrong = sum(_BROKEN in found or _DAMAGED in found for found in failed.values())
    yield Figure(
        f"files {name} that are called broken or have a damaged outline",
        f"{wrong} of {len(files):,}",
        f"under 1 in {_ONE_IN:,}",
        wrong * _ONE_IN < len(files),
    )


def _counts(failures, total):
    counts = Counter(kind for found in failures for kind in found)
    return f"of {total:,}: " + ", ".join(f"{counts[kind]} {kind}" for kind in (_BROKEN, _UNSURE, _DAMAGED))


def _caught(files, options):
    """A component's errors never refuse a file, so those are left out."""
    chance, by_language = random.Random(options.seed), defaultdict(list)
    for file in files:
        if f".{file.language}" not in COMPONENTS and _CLOSING_LINE.search(file.text):
            by_language[file.language].append(file)
    for how, is_cut in (("cut short before a closing line", True), ("with a closing line deleted", False)):
        verdicts = defaultdict(Counter)
        for language, own in by_language.items():
            for file in chance.sample(own, min(options.sample, len(own))):
                line = chance.choice(list(_CLOSING_LINE.finditer(file.text)))
                fault = syntax_fault(file.path, file.text[: line.start()] + ("" if is_cut else file.text[line.end() :]))
                verdicts[language]["not noticed" if fault is None else _BROKEN if fault.is_sure else _UNSURE] += 1
        counts = sum(verdicts.values(), Counter())
        result = ", ".join(f"{counts[kind]:,} {kind}" for kind in (_BROKEN, _UNSURE, "not noticed"))
        yield Figure(f"held-out files {how}", f"of {counts.total():,}: {result}", data=verdicts)
