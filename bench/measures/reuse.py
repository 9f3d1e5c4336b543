"""Model calls for content seen before or only reformatted: a branch switch, a new worktree, and `ruff format`.

Branches with 5.2 and 5.2.20 are each visited once; the next three switches are counted. Then `git worktree add` beside
the repository. Then `ruff format` with tabs, single quotes and width 120. Each step waits until no prose is owed.
"""

import subprocess
import sys

from bench.figures import Figure, require

_STYLE = ("format.indent-style='tab'", "format.quote-style='single'", "line-length=120")


def run(lab):
    files = lab.django()
    model = lab.own_model() or lab.stand_in()
    repository = lab.repository(files, model)
    repository.git("switch", "-qc", "later")
    changed = repository.replace_files(files, lab.django("5.2.20"))
    repository.commit()
    repository.git("switch", "-q", "main")
    repository.finish_prose()

    # The first visit shows new content, which is owed its calls.
    repository.git("switch", "-q", "later")
    repository.finish_prose()
    model.calls.clear()
    for branch in ("main", "later", "main"):
        repository.git("switch", "-q", branch)
        status = repository.finish_prose()
    differing = sum(bool(repository.brain(path)) for path in changed)
    yield _figure(f"switching back and forth between branches, {differing} sources apart", model, status)

    worktree = repository.add_worktree(lab.folder / "worktree")
    yield _figure("a new worktree", model, worktree.finish_prose())

    style = [argument for setting in _STYLE for argument in ("--config", setting)]
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", "--quiet", *style, "django"]
    subprocess.run(command, cwd=repository.root, check=True)
    reformatted = repository.git("diff", "--name-only").splitlines()
    require(reformatted, "`ruff format` changed no file.")
    yield _figure(f"`ruff format`, {len(reformatted)} files changed", model, repository.finish_prose())


def _figure(work, model, status):
    """Counts the calls since the figure before."""
    asked = [call.prompt.partition("\n")[0] for call in model.calls]
    model.calls.clear()
    result = f"{len(asked)} calls; {status['prose']['fresh']} of {status['files']} brains fresh"
    return Figure(f"{work} ({model.label})", result, "no call", not asked, {"requests": asked})
