import gc
import weakref

import pytest

from sidecar.brains import worktree
from sidecar.brains.worktree import Worktree
from tests.support.project import wait_until


class Loop:
    def __init__(self):
        self.itself = self


def test_garbage_that_a_huge_scan_froze_is_collected_when_it_ends(project, start, monkeypatch):
    monkeypatch.setattr(worktree, "BATCH", 1)
    monkeypatch.setattr(worktree, "FILES_WORTH_FREEZING", 1)
    for name in ("cart", "prices"):
        project.write(f"{name}.py", f"def {name}():\n    pass\n")
    kept = Loop()
    garbage = weakref.ref(kept)
    gc.collect()
    del kept

    start()

    assert garbage() is None


@pytest.mark.slow
def test_a_removed_worktree_is_let_go_though_the_collector_never_runs_by_itself(project, start, tmp_path):
    project.write("cart.py", "import prices\n\n\nclass Cart:\n    pass\n")
    project.commit()
    daemon = start()
    other = project.add_worktree(tmp_path / "other")
    editor = daemon.client(other)
    assert editor.call("search_code", query="Cart").json["hits"]
    editor.close()
    (held,) = [weakref.ref(each) for each in gc.get_objects() if type(each) is Worktree and each.root == other.root]
    daemon.settle(other)

    gc.collect()
    gc.disable()
    try:
        project.git("worktree", "remove", "--force", str(other.root))
        wait_until(lambda: held() is None)
    finally:
        gc.enable()
