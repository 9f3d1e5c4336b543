"""A restart with nothing changed: model calls, and brains rewritten.

With all prose written: `down`, `up --wait`, and five more seconds. A brain counts as rewritten if its time, size or
inode changed.
"""

import time

from bench.figures import Figure, duration
from bench.repository import changed_between, stamps, timed

# Longer than a file must rest before the model reads it.
_AFTERMATH_SECONDS = 5


def run(lab):
    model = lab.stand_in()
    repository = lab.repository(lab.django(), model)
    repository.finish_prose()
    before = stamps(repository.root, "?*.brain")
    model.calls.clear()

    repository.sidecar("down")
    seconds, _ = timed(repository.sidecar, "up")
    repository.finish_prose()
    time.sleep(_AFTERMATH_SECONDS)

    rewritten = changed_between(before, stamps(repository.root, "?*.brain"))
    yield Figure(
        "restart with nothing changed",
        f"{len(model.calls)} calls, {len(rewritten)} of {len(before)} brains rewritten; up in {duration(seconds)}",
        "no call, no rewrite",
        not (model.calls or rewritten),
        {"calls": len(model.calls), "rewritten": rewritten, "s": seconds},
    )
