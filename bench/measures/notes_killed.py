"""100 rounds of kill -9 amid writes to the notes: whether any acknowledged write is lost, and what `git fsck` says.

Three writers go on while the daemon is killed 100 times. Every acknowledged write must be there afterwards, and `git
fsck` clean.
"""

import random

from bench.figures import Figure
from tests.notes.killing import Killings

ROUNDS = 100


def run(lab):
    killings = Killings(lab.repository({"README.md": b"# Notes only\n"}, lab.no_model()), random.Random(1))
    for _ in range(ROUNDS):
        killings.play_round()
    faults = killings.faults()
    yield Figure(
        f"{ROUNDS} rounds of kill -9 amid three writers of notes",
        f"{len(faults)} faults in {len(killings.promised):,} acknowledged writes; "
        f"{killings.locks_left} kills fell inside a commit",
        "none lost, `git fsck` clean",
        not faults,
        {"faults": faults},
    )
