"""Growth from Django to 10 and 50 times its size, or to the sizes in SCALE_TIMES, such as `1,10`.

Each copy is a renamed package that imports only itself, and every source differs. The cold figures at 1 time are
medians: that run is repeated twice after each size. After a cold `up`, with the stand-in busy: 30 saves, 300 reads,
9 new files and 9 new folders. Then 60 searches for names, error messages and docstrings, and 20 for a topic, which is
the four longest words of a docstring in alphabetical order. In a large repository the symbol tables are still being
made then. Up to the size in SCALE_RECORD (10), also 30 idle seconds and a restart.
"""

import contextlib
import heapq
import os
import random
import re
import statistics
import sys
import time

from bench.figures import MEGABYTE, Figure, duration, require
from bench.measures import editing, search
from bench.measures.footprint import Usage
from bench.models import GPU_SECONDS
from bench.repository import timed

# The target multiplies Django's own cold `up`, and with it any noise, so that is repeated after each size.
_BASELINES_A_SIZE = 2
_READS = 300
_SAVES = 30
_ADDITIONS = 9
_SEARCHES_A_KIND = 20
_WORDS_A_TOPIC = 4
_IDLE_SECONDS = 30
# The daemon reads a file again for as long as its stamp is younger than this.
_SETTLE_SECONDS = 2
_COMMENTS = {".py": b"#", ".js": b"//"}


def _megabytes(size):
    return f"{size / MEGABYTE:,.0f} MB"


def _in_proportion(first, value, times):
    return value <= first * times


def _within_twice(first, value, _times):
    return value <= 2 * first


def _within_four_times(first, value, _times):
    return value <= 4 * first


_TARGETS = {
    _in_proportion: "no faster than the file count",
    _within_twice: "within twice the first",
    _within_four_times: "within four times the first",
}
# What is measured, how it is worded, and how it may grow.
_ROWS = {
    "files": ("source files", "{:,}".format, None),
    "cold": ("cold `up`", duration, _in_proportion),
    "cold_cpu": ("the daemon's CPU time in it", duration, _in_proportion),
    "memory": ("daemon memory after reads and saves", _megabytes, _in_proportion),
    "save": ("save to brain on disk", duration, _within_twice),
    "read": ("`get_brain` through the proxy", duration, _within_twice),
    "new_file": ("new file to brain on disk", duration, None),
    "new_folder": ("file in a new folder to brain on disk", duration, None),
    "status": ("`sidecar status`", duration, None),
    "watches": ("folders watched", "{:,}".format, None),
    "search": ("`search_code` for a name or a sentence", duration, _within_four_times),
    "topic": ("`search_code` for a topic", duration, _within_four_times),
    "searched_memory": ("daemon memory after searches", _megabytes, None),
    "idle": ("idle CPU", "{:.2%}".format, None),
    "restart": ("`up` after `down`, nothing changed", duration, None),
}


def run(lab):
    sizes = _sizes(os.environ.get("SCALE_TIMES", "1,10,50"))
    record = os.environ.get("SCALE_RECORD", "10")
    require(record.isdecimal(), f"SCALE_RECORD is {record}; give a size such as 10, or 0 for none.")
    django = lab.django()
    results, baselines = [], []
    for times in sizes:
        results.append(_measure(lab, django, times, for_the_record=times <= int(record)))
        baselines += [_cold_alone(lab, django) for _ in range(_BASELINES_A_SIZE)]
    results[0] |= {key: statistics.median(each[key] for each in [results[0], *baselines]) for key in baselines[0]}
    for key, (measure, worded, rule) in _ROWS.items():
        values = {times: result[key] for times, result in zip(sizes, results, strict=True) if key in result}
        if values:
            met = rule and all(rule(values[1], value, times) for times, value in values.items())
            label = f"{measure}, at {', '.join(map(str, values))} times"
            data = {"times": list(values), "values": list(values.values())}
            yield Figure(label, "; ".join(map(worded, values.values())), _TARGETS.get(rule, ""), met, data)


def _sizes(given):
    words = given.replace(",", " ").split()
    require(all(word.isdecimal() and int(word) for word in words), f"SCALE_TIMES is {given}; give sizes as in 1,10.")
    sizes = sorted({1, *map(int, words)})
    require(len(sizes) > 1, "SCALE_TIMES names no size to compare with Django's; give sizes as in 1,10.")
    return sizes


def copies_of(django, times):
    """Packages that each import only themselves. No two sources with any code in them have the same bytes."""
    files = dict(django)
    for number in range(1, times):
        name = f"django{number}"
        for path, content in django.items():
            if (comment := _COMMENTS.get(os.path.splitext(path)[1])) and len(content.strip()) >= 10:
                content = content.replace(b"django", name.encode()) + b"%s Part of %s.\n" % (comment, name.encode())
            files[path.replace("django", name)] = content
    return files


def tracking(lab, files):
    """A repository whose index lists `files`. Sidecar reads no blob, so none is stored; equal assets share a file."""
    repository = lab.repository({}, lab.stand_in(GPU_SECONDS))
    for folder in sorted(set(map(os.path.dirname, files))):
        os.makedirs(f"{repository.root}/{folder}", exist_ok=True)
    assets = {}
    for path, content in files.items():
        full = f"{repository.root}/{path}"
        first = full if os.path.splitext(path)[1] in _COMMENTS else assets.setdefault(content, full)
        if first == full:
            with open(full, "wb") as file:
                file.write(content)
        else:
            os.link(first, full)
    repository.git("add", "--intent-to-add", ".")
    time.sleep(_SETTLE_SECONDS)
    return repository


def _cold(repository):
    """The figures of a cold `up`, and its status."""
    seconds, status = timed(repository.json, "up")
    return {"cold": seconds, "cold_cpu": Usage.of(repository.daemon()).cpu}, status


def _cold_alone(lab, files):
    with contextlib.closing(tracking(lab, files)) as repository:
        return _cold(repository)[0]


def _measure(lab, django, times, *, for_the_record):
    files = copies_of(django, times)
    repository = tracking(lab, files)
    result, status = _cold(repository)
    print(f"  At {times} times, cold `up` took {duration(result['cold'])}.", file=sys.stderr)
    result["files"] = status["files"]
    paths = sorted({path for path in files if path.endswith(".py")} - {each["path"] for each in status["skipped"]})
    editor = repository.proxy()
    result |= {key: statistics.median(seconds) for key, seconds in _in_use(repository, editor, paths, files)}
    result["memory"] = repository.daemon().memory_info().rss
    result["watches"] = repository.json("status")["watches"]
    search.wait_for_index(repository, editor)
    for key, queries in _queries(django).items():
        result[key] = statistics.median(timed(search.hits_for, editor, query)[0] for query in queries)
    result["searched_memory"] = repository.daemon().memory_info().rss
    if for_the_record:
        result |= _for_the_record(repository, editor)
    repository.close()
    return result


def _in_use(repository, editor, paths, files):
    """Timings while the model works through its backlog, as it does for days in a large repository."""
    chance = random.Random(1)
    # The first save waits out the one rescan that the writing of all brains sets off.
    yield "save", editing.saves(repository, chance.choices(paths, k=_SAVES), files, chance)
    yield "read", editing.reads(editor, chance.choices(paths, k=_READS))
    for key, name in (("new_file", "added.py"), ("new_folder", "added/module.py")):
        beside = chance.choices(paths, k=_ADDITIONS)
        added = {f"{path.removesuffix('.py')}_{at}_{name}": files[path] for at, path in enumerate(beside)}
        yield key, editing.saves(repository, added, added, chance)
    yield "status", [timed(repository.sidecar, "status")[0] for _ in range(3)]


def _for_the_record(repository, editor):
    repository.finish_symbols()
    result = {"idle": _idle_share(repository)}
    editor.close()
    repository.sidecar("down")
    result["restart"] = timed(repository.sidecar, "up")[0]
    return result


def _queries(django):
    chance = random.Random(0)
    kinds = search.questions(django)
    drawn = {name: chance.sample(sorted(kind), min(_SEARCHES_A_KIND, len(kind))) for name, kind in kinds.items()}
    longest = (heapq.nlargest(_WORDS_A_TOPIC, re.findall("[a-z]+", each), len) for each in drawn["docstring summaries"])
    topics = [" ".join(sorted(words)) for words in longest if words]
    return {"search": [query for queries in drawn.values() for query in queries], "topic": topics}


def _idle_share(repository):
    repository.sidecar("model", "pause")
    time.sleep(_SETTLE_SECONDS)
    first = Usage.of(repository.daemon())
    time.sleep(_IDLE_SECONDS)
    last = Usage.of(repository.daemon())
    repository.sidecar("model", "resume")
    return (last.cpu - first.cpu) / (last.at - first.at)
