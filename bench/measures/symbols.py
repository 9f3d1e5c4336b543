"""How fast `read_symbol`, `find_references` and `impact` answer right after a write, on Django and at ten times that.

The symbols are 200 functions, classes and methods, drawn at random with `ast`. Each call follows at once on a write
that adds a function to a file: a random one, or in a row of its own the symbol's. `impact` is asked 20 times, each time
with the first line of one function changed in each of ten other files. The daemon has finished its background work.
SCALE_TIMES gives other sizes, such as `1`.
"""

import ast
import os
import random
import statistics
import time

from bench.figures import Figure, duration, median_within, memory_under, require, spread
from bench.measures.scale import copies_of
from bench.measures.search import wait_for_index
from bench.repository import timed

SYMBOLS = 200
IMPACTS = 20
_TARGETS = {"read_symbol": 0.010, "find_references": 0.050, "impact": 0.200}
_PAUSE = 0.02


def run(lab):
    django = lab.django()
    first = {}
    for times in map(int, os.environ.get("SCALE_TIMES", "1,10").split(",")):
        repository = lab.repository(copies_of(django, times), lab.no_model())
        repository.sidecar("up")
        editor = repository.proxy()
        waited = timed(repository.finish_symbols)[0]
        wait_for_index(repository, editor)
        yield Figure(f"tables made in the background after `up`, at {times} times", duration(waited))
        for (tool, after), seconds in _timings(repository, editor, django).items():
            measure = f"`{tool}` {after}" + (f", at {times} times" if times > 1 else "")
            if (tool, after) not in first:
                first[tool, after] = statistics.median(seconds)
                yield median_within(measure, seconds, _TARGETS[tool])
            else:
                ratio = statistics.median(seconds) / first[tool, after]
                yield Figure(measure, f"{spread(seconds)}: {ratio:.1f}", "within three times the first", ratio <= 3)
        if times == 1:
            yield memory_under("daemon memory after those", repository.daemon().memory_info().rss, 220)
        repository.sidecar("down")


def _timings(repository, editor, django):
    chance = random.Random(1)
    sources = sorted(path for path in django if path.endswith(".py"))
    defined = [each for path in sources for each in _definitions(path, django[path])]
    timings = {}
    for tool in ("read_symbol", "find_references"):
        for after in ("after a write to another file", "after a write to its own file"):
            for number, (path, name, _) in enumerate(chance.sample(defined, SYMBOLS)):
                written = path if "own" in after else chance.choice(sources)
                arguments = {"symbols": [f"{path}::{name}"]} if tool == "read_symbol" else {"symbol": f"{path}::{name}"}
                repository.write(written, django[written] + b"\n\ndef added_%d():\n    pass\n" % number)
                timings.setdefault((tool, after), []).append(_timed_call(editor, tool, arguments))
                repository.write(written, django[written])
                editor.get_brain(written) if len(django[written].strip()) > 10 else time.sleep(_PAUSE)
    functions = [each for each in defined if each[2]]
    for number in range(IMPACTS):
        changed = dict(list({path: first for path, _, first in chance.sample(functions, 30)}.items())[:10])
        for path, first in changed.items():
            lines = django[path].split(b"\n")
            lines.insert(first.lineno - 1, b" " * first.col_offset + b"changed = %d" % number)
            repository.write(path, b"\n".join(lines))
        timings.setdefault(("impact", "after writes to ten files"), []).append(_timed_call(editor, "impact", {}))
        for path in changed:
            repository.write(path, django[path])
        editor.get_brain(*changed)
    return timings


def _timed_call(editor, tool, arguments):
    seconds, result = timed(lambda: editor.call(tool, **arguments))
    require(not result.failed, f"{tool} failed: {result.text}")
    time.sleep(_PAUSE)
    return seconds


def _definitions(path, content):
    """Each with its path, its name and, for a function, a statement before which another can stand."""
    waiting = [("", ast.parse(content))]
    for owner, parent in waiting:
        for node in parent.body:
            if isinstance(node, ast.ClassDef):
                waiting.append((f"{owner}{node.name}.", node))
                yield path, owner + node.name, None
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                first = node.body[0]
                is_plain = first.lineno > node.lineno and not getattr(first, "decorator_list", None)
                yield path, owner + node.name, first if is_plain else None
