"""A cold `up` beside codegraph's `init`, and `tools/list` from a proxy that starts a cold daemon.

Three runs each of `sidecar up` and codegraph 1.6.1's `init --yes`, in turn, each on a new copy. The daemon is frozen
when `up` returns, and every brain's hash is checked. Then a proxy starts the daemon in a repository that has had only
`sidecar init`, and the brains on disk are counted when `tools/list` answers.
"""

import statistics

from bench.figures import Figure, against_peer, duration, require
from bench.models import GPU_SECONDS
from bench.peer import codegraph_on
from bench.repository import describes, list_tools, timed

RUNS = 3


def run(lab):
    files = lab.django()
    model = lab.stand_in(GPU_SECONDS)
    ours, theirs = [], []
    for _ in range(RUNS):
        seconds, brains = _cold_up(lab.repository(files, model), files)
        ours.append(seconds)
        theirs.append(timed(codegraph_on(lab, files).init)[0])
    yield against_peer(f"cold `up`, {brains} brains on disk, against codegraph's `init`", ours, theirs, 1 / 2, "half")

    listings = [_cold_listing(lab.repository(files, model)) for _ in range(RUNS)]
    seconds = [seconds for seconds, _ in listings]
    written = max(written for _, written in listings)
    empty = [_cold_listing(lab.repository({}, model))[0] for _ in range(RUNS)]
    yield Figure(
        "proxy launch to `tools/list`, no daemon and no index",
        f"{duration(statistics.median(seconds))}, with at most {written} brains written by then; "
        f"{duration(statistics.median(empty))} in an empty repository",
        "before indexing ends",
        written < brains,
        {"s": seconds, "empty_s": empty, "brains_written": written},
    )


def _cold_up(repository, files):
    seconds, done = timed(repository.json, "up")
    # Frozen, so that the count is of what `up` had written when it returned.
    daemon = repository.daemon()
    daemon.suspend()
    try:
        current = sum(describes(repository.brain(path), files[path]) for path in repository.summarised())
    finally:
        daemon.resume()
    repository.close()
    require(0 < current == done["files"], f"`up` returned with {current} of {done['files']} brains on disk.")
    return seconds, current


def _cold_listing(repository):
    repository.sidecar("init")
    seconds, _ = timed(list_tools, repository.proxy)
    written = len(repository.brains())
    repository.close()
    return seconds, written
