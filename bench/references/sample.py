"""Draws definitions at random from those that an oracle lists, and keeps its answers in `.cache/bench`."""

import contextlib
import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bench.downloads import CACHE
from bench.figures import require

TOP_LEVEL, METHODS = GROUPS = ("top-level names", "methods")


class Unanswered(Exception):
    """The oracle refused one question. That definition is left out of the sample."""


@dataclass(frozen=True)
class Subject:
    """A code base. `files(downloads)` gives its bytes by path, and definitions are drawn from those with `extensions`.

    `oracle(lab, root)` gives a context manager with the `definitions` and `uses` of a `LanguageServer`. It may write in
    `root`, which is its own copy. Uses in files that `is_judged` refuses, as the oracle cannot see them, do not count.
    """

    name: str
    language: str
    extensions: tuple[str, ...]
    files: Callable
    oracle: Callable
    oracle_name: str
    is_held_to_all_targets: bool = False
    is_judged: Callable[[str], bool] = lambda path: True


class Defined(NamedTuple):
    """Where a definition's name stands. `line` counts from 1, and `column` from 0."""

    group: str
    name: str
    path: str
    line: int
    column: int


class Answer(NamedTuple):
    """Both are sets of (path, line). `declarations` are those of the symbol and its overrides, and are not scored."""

    defined: Defined
    uses: set
    declarations: set


def oracle_answers(lab, subject, files):
    options = lab.options
    cached = CACHE / "references" / f"{subject.name}-{subject.oracle_name}-{options.seed}-{options.sample}.json"
    if not cached.exists():
        text = json.dumps(_ask(lab, subject, files))
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.with_suffix(".part").write_text(text)
        cached.with_suffix(".part").replace(cached)
    rows = json.loads(cached.read_text())
    return [Answer(Defined(*defined), set(map(tuple, uses)), set(map(tuple, own))) for defined, uses, own in rows]


def _ask(lab, subject, files):
    print(f"Asking {subject.oracle_name} about {subject.name}.", file=sys.stderr)
    root = lab.folder / f"oracle-{subject.name}"
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    paths = sorted(path for path in files if path.endswith(subject.extensions) and subject.is_judged(path))
    rows = []
    with subject.oracle(lab, root) as oracle:
        everything = sorted({each for path in paths for each in oracle.definitions(path)})
        for group in GROUPS:
            members = [each for each in everything if each.group == group]
            for each in random.Random(lab.options.seed).sample(members, min(lab.options.sample, len(members))):
                with contextlib.suppress(Unanswered):
                    rows.append([each, *map(sorted, oracle.uses(each))])
    require(any(uses for _, uses, _ in rows), f"{subject.oracle_name} found no use of anything in {subject.name}.")
    return rows
