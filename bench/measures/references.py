"""The uses that Sidecar finds, against a language server's, and the bytes of its answers against grep's.

Top-level names and methods are drawn apart, `--sample` of each by `--seed`, from the definitions that the oracle lists.
Uses are compared by path and line, without the declarations, and summed over the sample. If Sidecar lacks a definition,
all its uses are missed. Sidecar is asked by `sidecar refs --json`. The bytes are those of every page of
`find_references`, over those of `git grep -nw NAME`, for the sampled definitions that have a use.

Python's constructors are not drawn: pyright lists no call of a class among the uses of `__init__`, and Sidecar does.

`--only` picks languages or code bases. `--in-process` starts no daemon, and lists each difference from the oracle.
"""

import sys
from collections import Counter

from bench.figures import Figure, require
from bench.references import languages
from bench.references.finders import InProcess, ThroughDaemon, symbol_at
from bench.references.sample import GROUPS, METHODS, TOP_LEVEL, oracle_answers
from sidecar.syntax.registry import read_symbols
from sidecar.text import decode

# Found, found as certain, and the precision of the certain.
_TARGETS = {TOP_LEVEL: (0.98, 0.95, 0.97), METHODS: (0.97, 0.60, 0.95)}
_LEAST_FOUND = 0.95
_MOST_BYTES = 0.7


def run(lab):
    for subject in _chosen(lab.options.only):
        files = subject.files(lab.downloads)
        answers = oracle_answers(lab, subject, files)
        texts = {path: text for path, content in files.items() if (text := decode(content)) is not None}
        tables = {path: read_symbols(path, texts[path])[0] for path in {each.defined.path for each in answers}}
        asked = [(each, symbol_at(tables[each.defined.path], each.defined)) for each in answers]
        finder = InProcess(texts) if lab.options.in_process else ThroughDaemon(lab, files)
        for group in GROUPS:
            counts, differences = _score(subject, finder, [each for each in asked if each[0].defined.group == group])
            if lab.options.in_process:
                _list(differences, texts)
            if counts["true"]:
                yield _accuracy(subject, group, counts, differences)
        if not lab.options.in_process:
            yield _bytes(subject, [finder.sizes(symbol) for answer, symbol in asked if symbol and answer.uses])
            finder.close()


def _chosen(only):
    spellings = [(each, {each.language, each.name, each.name.rpartition("-")[0]}) for each in languages.subjects()]
    known = ", ".join(sorted({word for each, _ in spellings for word in (each.language, each.name)}))
    for word in only:
        require(any(word in words for _, words in spellings), f"--only {word} names nothing; choose from {known}.")
    return [each for each, words in spellings if not only or not words.isdisjoint(only)]


def _score(subject, finder, asked):
    counts, differences = Counter(), []
    for answer, symbol in asked:
        true = {place for place in answer.uses if subject.is_judged(place[0])}
        ours = finder.uses(symbol) if symbol else {}
        listed = {place for place in ours.keys() - answer.declarations if subject.is_judged(place[0])}
        certain = {place for place in listed if ours[place]}
        counts.update(definitions=1, true=len(true), found=len(true & listed), possible=len(listed - certain))
        counts.update(certain=len(certain), right=len(true & certain))
        name = str(symbol or f"{answer.defined.path}:{answer.defined.line}:{answer.defined.name}")
        kinds = {"missed" if symbol else "undefined": true - listed, "wrong": certain - true}
        kinds["unsure"] = (true & listed) - certain
        differences += [(kind, name, *place) for kind, places in kinds.items() for place in sorted(places)]
    return counts, differences


def _list(differences, texts):
    for kind, name, path, line in differences:
        text = "".join(texts.get(path, "").split("\n")[line - 1 : line]).strip()
        print(f"{kind} {name} {path}:{line} {text[:120]}", file=sys.stderr)


def _accuracy(subject, group, counts, differences):
    true = counts["true"]
    shares = counts["found"] / true, counts["right"] / true, counts["right"] / max(counts["certain"], 1)
    targets = _TARGETS[group] if subject.is_held_to_all_targets else (_LEAST_FOUND,)
    result = "found {:.3f}, as certain {:.3f}, precision {:.3f}".format(*shares)
    return Figure(
        f"uses of {group} in {subject.name}, against {subject.oracle_name}",
        f"{result}; {true:,} uses of {counts['definitions']}; {counts['possible']:,} listed as possible",
        ", ".join(f"{each:.2f}" for each in targets),
        all(share >= target for share, target in zip(shares, targets, strict=False)),
        {**counts, "differences": differences},
    )


def _bytes(subject, sizes):
    ours, greps = map(sum, zip(*sizes, strict=True))
    return Figure(
        f"bytes of `find_references` in {subject.name}, over `git grep -nw`",
        f"{ours / greps:.2f}: {ours:,} against {greps:,}, for {len(sizes)} definitions",
        str(_MOST_BYTES),
        ours <= _MOST_BYTES * greps,
        {"sizes": sizes},
    )
