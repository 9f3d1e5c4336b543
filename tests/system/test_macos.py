"""What macOS does in its own way, brought about on any POSIX system."""

import os

import psutil
import pytest
from watchfiles import Change

from sidecar.system import folder_watcher
from tests.support.project import wait_until

resource = pytest.importorskip("resource")

CODE = "def total(items):\n    return sum(items)\n"


@pytest.fixture(autouse=True)
def no_model(ollama):
    ollama.models = []


def test_a_folder_that_is_swapped_for_another_is_read_again(project, start, monkeypatch, tmp_path):
    class LikeFsEvents:
        """It tells no side of a rename from the other, so watchfiles goes by whether the path exists."""

        def __init__(self, *arguments, make=folder_watcher.RustNotify):
            self.real = make(*arguments)
            self.close = self.real.close

        def watch(self, *arguments):
            changes = self.real.watch(*arguments)
            if isinstance(changes, str):
                return changes
            return {(Change.added if os.path.exists(path) else kind, path) for kind, path in changes}

    monkeypatch.setattr(folder_watcher, "RustNotify", LikeFsEvents)
    project.write("sidecar.toml", "[watch]\nrecursive = true\nrescan_seconds = 3600\n")
    project.write("client/old.py", CODE)
    (tmp_path / "made").mkdir()
    (tmp_path / "made/new.py").write_text(CODE)
    start()
    assert project.summarised() == ["client/old.py"]

    (project.root / "client").rename(tmp_path / "former")
    (tmp_path / "made").rename(project.root / "client")

    wait_until(lambda: project.summarised() == ["client/new.py"])


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="This system tells no other process's limits.")
def test_a_daemon_that_is_started_with_256_descriptors_takes_more(project):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        project.sidecar("up")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    assert psutil.Process(project.daemon_pid()).rlimit(resource.RLIMIT_NOFILE)[0] == min(4096, hard)
