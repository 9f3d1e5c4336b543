"""Whether `impact` names the right tests, on the git clones in the folder that IMPACT_CLONES names.

A case is one of a clone's latest 40 commits (IMPACT_CASES gives another number) that changed parsed code and a test
file, and at most 20 files in all. Its parent is checked out, with the commit's other files as uncommitted work, so the
history ends before the commit. It counts if a test file that it changed is among the first five. Tests that the
commit added cannot be named, and do not count. `bench/fit_tests.py` fits the weights; choose other clones here.
"""

import os
import statistics
from pathlib import Path

from bench.commits import clones_in, copy_of, latest_cases, replay
from bench.figures import Figure, require

_FIRST = 5
_TARGET = 0.93


def run(lab):
    folder = os.environ.get("IMPACT_CLONES")
    if not folder:
        yield Figure("a changed test among `impact`'s first five", "not measured: set IMPACT_CLONES")
        return
    shares, sizes = [], []
    for clone in clones_in(Path(folder).resolve()):
        repository = lab.repository_at(copy_of(clone, lab.folder / clone.name), lab.no_model())
        cases = latest_cases(repository, int(os.environ.get("IMPACT_CASES", "40")))
        require(cases, f"{clone} has no commit that changed both code and a test.")
        replay(repository, cases[0])
        editor = repository.proxy()
        missed = []
        for case in cases:
            replay(repository, case)
            result = editor.call("impact")
            require(not result.failed, f"impact failed on {case.commit}: {result.text}")
            sizes.append(len(result.text.encode()))
            listed = result.text.partition("\nTests, best first:\n")[2].split("\n")[:_FIRST]
            if case.tests.isdisjoint(line.strip().partition("  ")[0] for line in listed):
                missed.append(case.commit)
        repository.close()
        shares.append(1 - len(missed) / len(cases))
        right = f"{len(cases) - len(missed)} of {len(cases)}"
        yield Figure(f"a changed test among the first five, in {clone.name}", right, data={"missed": missed})
    mean, usual = statistics.mean(shares), statistics.median(sizes)
    yield Figure("the mean of the clones", f"{mean:.3f}", str(_TARGET), mean >= _TARGET)
    yield Figure("`impact`'s answer", f"{usual:,.0f} bytes (the largest {max(sizes):,})", "under 3 KB", usual < 3000)
