"""What a benchmark works with. All that it gets from here is stopped and removed when the benchmark ends."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from bench import models
from bench.downloads import Downloads
from bench.figures import require
from bench.repository import Repository
from tests.support.project import UNEXPECTED, isolated_environment


@dataclass(frozen=True)
class Options:
    sidecar: str
    ollama: str | None = None
    model: str | None = None
    threads: int | None = None
    folder: str = ""
    seed: int = 1
    minutes: float = 15
    only: Sequence[str] = ()
    sample: int = 150
    in_process: bool = False


class Lab:
    def __init__(self, options, folder, downloads, stack):
        self.options = options
        self.folder = folder
        self.downloads = downloads
        self.enter = stack.enter_context
        self._numbers = itertools.count(1)

    def stand_in(self, seconds_a_call=0.0):
        return self.enter(models.stand_in(seconds_a_call))

    def no_model(self):
        return self.enter(models.down())

    def own_model(self):
        """The model that the user named, or None."""
        options = self.options
        return self.enter(models.real(options.ollama, options.model, options.threads)) if options.ollama else None

    def real_model(self):
        return self.own_model() or self.enter(models.small_real(self.options.threads))

    def django(self, version="5.2"):
        """The files of a Django wheel by path, within `--folder`."""
        prefix = f"{self.options.folder}/".lstrip("/")
        files = self.downloads.wheel_files("django", version)
        files = {path: content for path, content in files.items() if path.startswith(prefix)}
        require(files, f"Django {version} has no folder {prefix}; give --folder one such as django/http.")
        return files

    def repository(self, files, model):
        """A new git repository with `files` committed, whose daemon will use `model`."""
        root = self.folder / f"repository-{next(self._numbers)}"
        root.mkdir()
        repository = self.repository_at(root, model)
        repository.git("init", "-q")
        repository.git("config", "gc.auto", "0")
        repository.replace_files({}, files)
        repository.commit()
        return repository

    def repository_at(self, root, model):
        return self.enter(_watched_over(Repository(root, self.options.sidecar, model.variables)))


@contextlib.contextmanager
def open_lab(options):
    """Within the block, this process and its children have a throw-away HOME and none of the user's settings."""
    downloads = Downloads(dict(os.environ))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sidecar-bench-"))).resolve()
        lab = Lab(options, folder, downloads, stack)
        (folder / "home").mkdir()
        environment = isolated_environment(folder / "home", lab.no_model().variables["SIDECAR_OLLAMA_URL"])
        # It would put other code in the place of that which `--sidecar` names.
        environment.pop("PYTHONPATH", None)
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        yield lab


def warm_up(options):
    """Takes the product through its main job once, so that its bytecode is compiled, as after a normal install."""
    with open_lab(options) as lab:
        files = {"cart.py": b"class Cart:\n    pass\n", "cart.js": b"export class Cart {}\n"}
        repository = lab.repository(files, lab.stand_in())
        repository.finish_prose()
        repository.proxy().get_brain("cart.py")


@contextlib.contextmanager
def _watched_over(repository):
    with contextlib.closing(repository):
        yield repository
    log = repository.log()
    require(UNEXPECTED not in log, f"The daemon logged a failure: {log[log.find(UNEXPECTED) :][:2000]}")
