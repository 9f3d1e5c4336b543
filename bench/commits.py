"""Replays the code half of real commits that also changed tests."""

import subprocess
from dataclasses import dataclass

from bench.figures import require
from sidecar.brains.index.path_rules import is_test
from sidecar.syntax.registry import language_of

_COMMITS_READ = 1500
_MOST_FILES = 20


@dataclass(frozen=True)
class Case:
    """`tests` are the test files that the commit changed, and that were there before it."""

    commit: str
    code: list[str]
    tests: set[str]


def clones_in(folder):
    clones = sorted(path for path in folder.iterdir() if (path / ".git").exists() or (path / "HEAD").exists())
    require(clones, f"{folder} holds no git clone.")
    return clones


def copy_of(clone, root):
    """Leaves the clone as it is."""
    subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", clone, root], check=True)
    return root


def latest_cases(project, count):
    """Oldest first, so that each differs little from the one before."""
    log = project.git("log", f"-{_COMMITS_READ}", "--no-merges", "--no-renames", "--name-status", "--format=%x00%H")
    cases = []
    for record in log.split("\0")[1:]:
        commit, *lines = filter(None, record.split("\n"))
        files = {path: status for status, _, path in (line.partition("\t") for line in lines)}
        code = [path for path in files if not is_test(path)]
        tests = {path for path, status in files.items() if status == "M" and is_test(path) and language_of(path)}
        if (
            tests
            and any(map(language_of, code))
            and len(files) <= _MOST_FILES
            and not any('"' in each for each in code)
        ):
            cases.append(Case(commit, code, tests))
    return cases[:count][::-1]


def replay(project, case):
    """Checks out the commit's parent, with the commit's code as uncommitted work."""
    project.git("checkout", "--quiet", "--force", "--detach", f"{case.commit}^")
    project.git("--literal-pathspecs", "restore", f"--source={case.commit}", "--staged", "--worktree", "--", *case.code)
