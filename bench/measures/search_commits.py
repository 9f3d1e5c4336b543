"""Search cases from a git history: a commit's subject is the query, and the source files that it changed are right."""

import re
import subprocess
from dataclasses import dataclass

EXTENSIONS = (".py", ".ts", ".tsx", ".js", ".jsx", ".rs", ".java", ".go")
_COMMITS_READ = 3000
_MOST_FILES = 3
_FEWEST_WORDS = 3
_ASIDE = re.compile(
    r"(^|/)(\.[^/]+|_*tests?_*|testdata|docs?|examples?|benches|benchmarks?|playground)/"
    r"|(^|/)(\.|test_|conftest)[^/]*$|[._-](test|spec)\.\w+$|Tests?\.java$"
)
_SCOPE = re.compile(r"^(?:\[[^]]*\]:? *|[\w/.,()!*-]+: +)+")
_ISSUE = re.compile(r"\(?(?:(?:fix|close|resolve)e?[sd]?:? )?(?:#|\b[A-Z]+-)\d+\)?", re.IGNORECASE)
# Their subjects say nothing of the code.
_CHORE = re.compile(
    r"^(?:chore|docs?|style|ci|build|tests?|release|revert|bump|merge)\b"
    r"|\b(?:typos?|javadocs?|lint\w*|clippy|pre-commit|changelog|whitespace|sort members|\d+\.\d+\.\d+)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Case:
    parent: str
    query: str
    files: tuple[str, ...]


def cases_in(clone, count):
    """Every second one of the latest commits that changed one to three source files and added none, oldest first."""
    command = ["git", "log", "--no-merges", "--no-renames", f"-{_COMMITS_READ}", "--name-status", "--format=%x00%P %s"]
    log = subprocess.run(command, cwd=clone, capture_output=True, check=True).stdout.decode(errors="replace")
    cases = {}
    for commit in log.split("\0")[1:]:
        heading, *changes = filter(None, commit.split("\n"))
        parent, _, subject = heading.partition(" ")
        query = " ".join(_ISSUE.sub("", _SCOPE.sub("", subject)).split())
        sources = {line[2:]: line[0] for line in changes if line.endswith(EXTENSIONS) and not _ASIDE.search(line[2:])}
        is_telling = len(query.split()) >= _FEWEST_WORDS and not _CHORE.search(subject)
        if parent and is_telling and len(sources) <= _MOST_FILES and set(sources.values()) == {"M"}:
            cases.setdefault(query, Case(parent, query, tuple(sources)))
    return list(cases.values())[: 2 * count : 2][::-1]
