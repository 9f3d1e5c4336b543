"""A large scan gives what a small one does, whoever parses each file."""

import sqlite3
from contextlib import closing

import psutil
import pytest

from sidecar.brains import worktree
from sidecar.brains.index import bulk
from sidecar.client.location import CODE_INDEX_NAME, SYMBOL_STORE_NAME
from sidecar.system.workers import Workers
from tests.brains.test_following import facts_of, no_model  # noqa: F401
from tests.support.project import wait_until
from tests.support.workers import workers_of

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
FILES = {
    **{f"shop/m{at}.py": f"from shop import m{at + 1}\n\n\ndef f{at}():\n    pass\n" for at in range(20)},
    "shop/keys.py": f'def connect(token="{KEY}"):\n    pass\n',
    "shop/wide.py": "def größe():\n    pass\n".encode("utf-16"),
    "shop/empty.py": "",
    "shop/binary.py": bytes(range(256)),
    "README.md": "# Zebras\n",
}


def rows(project, name, query):
    with closing(sqlite3.connect(project.location.state / name)) as database:
        return [row for (row,) in database.execute(query)]


@pytest.mark.parametrize(
    "parser", ["daemon", *(pytest.param(each, marks=pytest.mark.slow) for each in ("workers", "killed workers"))]
)
def test_one_read_gives_brains_documents_and_words(make_project, start, monkeypatch, parser):
    small, large = make_project("small"), make_project("large")
    for path, content in FILES.items():
        small.write(path, content)
        large.write(path, content)
    daemon = start(small)
    skipped = daemon.status()["skipped"]
    daemon.stop()
    results = []

    class Awaited(Workers):
        def take(self, wait):
            results.append(super().take(wait=True))
            if parser == "killed workers" and len(results) == 1:
                for each in workers_of(psutil.Process()):
                    each.kill()
            return results[-1]

    monkeypatch.setattr(worktree, "BATCH", 5)
    if parser != "daemon":
        monkeypatch.setattr(bulk, "WORTH_A_WORKER", 1)
        monkeypatch.setattr(bulk, "usable_cores", lambda: 2)
        monkeypatch.setattr(bulk, "Workers", Awaited)
    daemon = start(large)

    assert any(result for _, result in results) == (parser != "daemon")
    assert facts_of(large) == facts_of(small)
    assert daemon.status()["skipped"] == skipped
    assert len(rows(large, CODE_INDEX_NAME, "SELECT key FROM documents")) == 23
    words = rows(large, SYMBOL_STORE_NAME, "SELECT text FROM words")
    assert len(words) == 22
    assert KEY not in repr([words, facts_of(large)])
    wait_until(lambda: not workers_of(psutil.Process()))
