"""Fits the weights by which `impact` ranks tests.

    python -m bench.fit_tests record CLONE SIGNS.json [COUNT]   # the signs of each test, in the clone's latest cases
    python -m bench.fit_tests fit SIGNS.json...                 # prints `WEIGHTS` for sidecar/impact/choose_tests.py

The weights make the changed tests as likely as they can be under a softmax of the scores. None may be negative.
"""

import json
import math
import sys
from operator import mul
from pathlib import Path
from unittest.mock import patch

from bench.commits import copy_of, latest_cases, replay
from bench.lab import Options, open_lab
from sidecar.impact.choose_tests import Sign, TestSigns, score
from tests.support.in_process import InProcessDaemon
from tests.support.project import Project

_CANDIDATES = 40
_STEPS = 60
_RATE = 0.5
_SHRINKING = 0.002


def record(clone, target, count="50"):
    gather, gathered, cases = TestSigns.gather, [], []

    def watched(signs):
        gathered.append(gather(signs))
        return gathered[-1]

    with open_lab(Options("sidecar")) as lab, patch.object(TestSigns, "gather", watched):
        project = Project(copy_of(Path(clone).resolve(), lab.folder / "project"))
        chosen = latest_cases(project, int(count))
        replay(project, chosen[0])
        daemon = InProcessDaemon(project, set_up=False)
        daemon.start()
        try:
            for case in chosen:
                replay(project, case)
                gathered[:] = [{}]
                ranked = [each["path"] for each in daemon.command("impact")["tests"]]
                signs = gathered[-1]
                best = sorted(signs, key=lambda path, signs=signs: -score(signs[path]))[:_CANDIDATES]
                rows = {path: {sign: each.strength for sign, each in signs[path].items()} for path in best}
                cases.append({"commit": case.commit, "tests": sorted(case.tests), "ranked": ranked, "signs": rows})
                Path(target).write_text(json.dumps(cases))
        finally:
            daemon.stop()


def fitted(cases):
    """By gradient steps that are scaled for each weight."""
    tables = [
        [([row.get(sign, 0) for sign in Sign], path in case["tests"]) for path, row in case["signs"].items()]
        for case in cases
        if not case["signs"].keys().isdisjoint(case["tests"])
    ]
    weights, squares = [1.5] * len(Sign), [1e-9] * len(Sign)
    for _ in range(_STEPS):
        slopes = [sum(each) / len(tables) for each in zip(*(_slopes(rows, weights) for rows in tables), strict=True)]
        slopes = [slope - _SHRINKING * weight for slope, weight in zip(slopes, weights, strict=True)]
        squares = [square + slope**2 for square, slope in zip(squares, slopes, strict=True)]
        weights = [max(0, w + _RATE * g / math.sqrt(s)) for w, g, s in zip(weights, slopes, squares, strict=True)]
    return dict(zip(Sign, weights, strict=True))


def _slopes(rows, weights):
    odds = [math.exp(sum(map(mul, row, weights))) for row, _ in rows]
    total, right = sum(odds), sum(odd for odd, (_, is_right) in zip(odds, rows, strict=True) if is_right)
    pulls = [odd * (is_right / right - 1 / total) for odd, (_, is_right) in zip(odds, rows, strict=True)]
    return [sum(map(mul, pulls, column)) for column in zip(*(row for row, _ in rows), strict=True)]


def fit(*paths):
    for sign, weight in fitted([case for path in paths for case in json.loads(Path(path).read_text())]).items():
        print(f"    Sign.{sign.name}: {weight:.1f},")


if __name__ == "__main__":
    {"record": record, "fit": fit}[sys.argv[1]](*sys.argv[2:])
