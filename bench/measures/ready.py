"""From nothing to the first right search and references, the use of the cores, and a restart, beside a release.

RELEASE is the path of the `sidecar` executable to compare with; without it, those rows are left out. On new copies of
Django, three runs each in turn: `up`, then a proxy, then a search until it is complete and right, then
`find_references`; the release up to its search; and codegraph's `init`. Another row has the proxy start the daemon.
Each run asks about another class, drawn at random. At each size in SCALE_TIMES (1,10), the processor time of a first
`up` is that of the command, the daemon and all their children, and `up` after `down` is timed three times.
So is an editor's launch after `down`; and `sidecar brain` is run on fifteen files, with the daemon idle.
"""

import ast
import contextlib
import os
import random
import resource
import shutil
import statistics

from bench.figures import Figure, against_peer, duration, require
from bench.measures.footprint import Usage
from bench.measures.scale import copies_of, tracking
from bench.peer import codegraph_on
from bench.repository import list_tools, timed
from tests.support.project import wait_until

RUNS = 3
_COMMAND_RUNS = 15
_RESTART_SHARES = {1: 0.4, 10: 0.2}
_CORES_BUSY = {10: 1.7}


def run(lab):
    release = os.environ.get("RELEASE")
    require(not release or shutil.which(release), f"RELEASE is {release}; give the path of a `sidecar` executable.")
    django = lab.django()
    yield from _first_answers(lab, django, release)
    yield from _commands(lab, django, release) if release else ()
    for times in map(int, os.environ.get("SCALE_TIMES", "1,10").split(",")):
        yield from _at_size(lab, copies_of(django, times), times, release)


def _first_answers(lab, files, release):
    searches, both, by_proxy, released, peers = [], [], [], [], []
    for path, name in random.Random(1).sample(_classes(files), RUNS):
        with _new(lab, files) as repository:
            search, editor = timed(_first_search, repository, "up", path, name)
            searches.append(search)
            both.append(search + timed(_first_references, editor, path, name)[0])
        with _new(lab, files) as repository:
            search, editor = timed(_first_search, repository, "init", path, name)
            by_proxy.append(search + timed(_first_references, editor, path, name)[0])
        if release:
            with _new(lab, files, release) as repository:
                released.append(timed(_first_search, repository, "up", path, name)[0])
        peers.append(timed(codegraph_on(lab, files).init)[0])
    measure = "from nothing to the first right search and references"
    yield against_peer(f"{measure}, against codegraph's `init`", both, peers, 0.25, "0.25")
    if release:
        yield _against_release(f"{measure}, against the release's first search", both, released, 0.5)
    yield Figure("of that, to the search", duration(statistics.median(searches)), data={"s": searches})
    yield Figure("both, after `init` instead of `up`", duration(statistics.median(by_proxy)), data={"s": by_proxy})


def _first_search(repository, command, path, name):
    repository.sidecar(command)
    editor = repository.proxy()
    while "incomplete" in (answer := editor.call("search_code", query=name).json):
        pass
    require(path in [hit["path"] for hit in answer["hits"]], f"A search for {name} did not find {path}.")
    return editor


def _first_references(editor, path, name):
    answer = editor.call("find_references", symbol=f"{path}::{name}")
    require(not answer.failed and name in answer.text, f"No references to {name}: {answer.text[:300]}")


def _commands(lab, files, release):
    with _new(lab, files) as ours, _new(lab, files, release) as theirs:
        for each in (ours, theirs):
            _up_and_down(each)
        launches = [[_launch(each) for each in (ours, theirs)] for _ in range(RUNS)]
        measure = "launch to `tools/list`, daemon down, against the release's"
        yield _against_release(measure, *zip(*launches, strict=True), 0.1)
        for each in (ours, theirs):
            list_tools(each.proxy).call("search_code", query="url")
        ours.finish_symbols()
        paths = random.Random(1).sample(ours.summarised(), _COMMAND_RUNS)
        brains = [[timed(each.sidecar, "brain", path)[0] for each in (ours, theirs)] for path in paths]
        yield _against_release("`sidecar brain PATH`, against the release's", *zip(*brains, strict=True), 0.5)


def _launch(repository):
    seconds, editor = timed(list_tools, repository.proxy)
    editor.request("resources/templates/list")
    editor.close()
    repository.sidecar("down")
    return seconds


def _at_size(lab, files, times, release):
    with contextlib.ExitStack() as stack:
        ours = stack.enter_context(_new(lab, files))
        before = _children_cpu()
        wall, _ = timed(ours.sidecar, "up")
        daemon = ours.daemon()
        # A child's time counts only once it has been waited for.
        wait_until(lambda: not daemon.children())
        cpu = _children_cpu() - before + Usage.of(daemon).cpu
        least = _CORES_BUSY.get(times)
        yield Figure(
            f"processor time over wall time in a first `up`, at {times} times",
            f"{duration(cpu)} in {duration(wall)}: {cpu / wall:.2f}",
            f"{least} on two cores" if least else "",
            least and cpu / wall >= least,
            {"cpu_s": cpu, "wall_s": wall},
        )
        ours.sidecar("down")
        theirs = stack.enter_context(_new(lab, files, release)) if release else None
        if theirs:
            _up_and_down(theirs)
        restarts = [(_up_and_down(ours), theirs and _up_and_down(theirs)) for _ in range(RUNS)]
    measure, (seconds, released) = f"restart with nothing changed, at {times} times", zip(*restarts, strict=True)
    if release:
        yield _against_release(f"{measure}, against the release's", seconds, released, _RESTART_SHARES.get(times))
    else:
        yield Figure(measure, duration(statistics.median(seconds)), data={"s": seconds})


def _up_and_down(repository):
    seconds, _ = timed(repository.sidecar, "up")
    repository.sidecar("down")
    return seconds


def _against_release(measure, ours, theirs, share):
    mine, released = statistics.median(ours), statistics.median(theirs)
    result = f"{duration(mine)} against {duration(released)}: {mine / released:.2f} (medians of {len(ours)})"
    return Figure(
        measure, result, str(share or ""), share and mine <= share * released, {"s": ours, "release_s": theirs}
    )


def _new(lab, files, executable=None):
    repository = tracking(lab, files)
    repository.executable = executable or repository.executable
    return contextlib.closing(repository)


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _classes(files):
    """Each top-level class whose name no other has, with its path."""
    paths = {}
    for path in sorted(path for path in files if path.endswith(".py")):
        for node in ast.parse(files[path]).body:
            if isinstance(node, ast.ClassDef):
                paths.setdefault(node.name, []).append(path)
    return [(found[0], name) for name, found in paths.items() if len(found) == 1]
