"""How soon a save reaches its brain, and how fast and how current `get_brain` is.

1,000 reads of random files, 5 ms apart, while the stand-in works through the backlog at 1 s a call, and again when all
prose is written. The stand-in takes no CPU, as a GPU would not. Then 50 saves, half in place and half by rename, each
timed until the brain on disk has the new hash. Then 300 writes, three of one size to each file, each followed at once
by `get_brain`, which must show the new function.
"""

import random
import time

from bench.figures import Figure, median_within, require
from bench.models import GPU_SECONDS
from bench.repository import describes, timed

READS = 1000
SAVES = 50
WRITES = 300
_PAUSE_BETWEEN_READS = 0.005
_PAUSE_BETWEEN_SAVES = (0.2, 0.4)
_LONGEST_SAVE_SECONDS = 60


def run(lab):
    files = lab.django()
    model = lab.stand_in(GPU_SECONDS)
    repository = lab.repository(files, model)
    repository.sidecar("up")
    editor = repository.proxy()
    paths = [path for path in repository.summarised() if path.endswith(".py")]
    chance = random.Random(1)

    calls = len(model.calls)
    seconds = reads(editor, chance.choices(paths, k=READS))
    require(len(model.calls) > calls and repository.json("status")["queue"]["files"], "The model was not kept busy.")
    yield median_within("`get_brain` through the proxy, model busy", seconds, 0.005)

    model.server.delay = 0
    repository.finish_prose()
    model.server.delay = GPU_SECONDS
    yield median_within("`get_brain` through the proxy, idle", reads(editor, chance.choices(paths, k=READS)), 0.005)

    seconds = saves(repository, chance.choices(paths, k=SAVES), files, chance)
    yield median_within("save to brain on disk", seconds, 0.150)

    # Three writes of one size in a row to each file, which a check by size and time would miss.
    targets = [path for path in chance.choices(paths, k=WRITES // 3) for _ in range(3)]
    wrong = [path for number, path in enumerate(targets) if not _reads_back(repository, editor, path, files, number)]
    result = f"{WRITES - len(wrong)} of {WRITES} current"
    yield Figure("`get_brain` right after a write", result, "all", not wrong, {"wrong": wrong})


def reads(editor, paths):
    seconds = []
    for path in paths:
        time.sleep(_PAUSE_BETWEEN_READS)
        seconds.append(timed(editor.get_brain, path)[0])
    return seconds


def saves(repository, paths, files, chance):
    """How long each save took to reach the brain on disk."""
    seconds = []
    for number, path in enumerate(paths):
        time.sleep(chance.uniform(*_PAUSE_BETWEEN_SAVES))
        seconds.append(timed(_save_and_wait, repository, path, files[path] + _function(number), number)[0])
    return seconds


def _function(number):
    return f"\n\ndef added_{number:04}():\n    return {number % 10}\n".encode()


def _save(repository, path, content, number):
    """Editors save in two ways: in place, or by renaming a new file over the old."""
    if number % 2:
        repository.write(f"{path}.tmp", content).replace(repository.root / path)
    else:
        repository.write(path, content)


def _save_and_wait(repository, path, content, number):
    _save(repository, path, content, number)
    deadline = time.monotonic() + _LONGEST_SAVE_SECONDS
    while not describes(repository.brain(path), content):
        require(time.monotonic() < deadline, f"The brain of {path} never followed its save.")
        time.sleep(0.002)


def _reads_back(repository, editor, path, files, number):
    """The new function is exported by name, and is the longest, so that a brain which is cut still shows it."""
    name = f"written_{number:04}"
    body = "    pass\n" * (files[path].count(b"\n") + 1)
    content = files[path] + f"\n\n__all__ = ['{name}']\n\n\ndef {name}():\n{body}".encode()
    _save(repository, path, content, number)
    brain = editor.get_brain(path)
    return f" def {name}()" in brain
