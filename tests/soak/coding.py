"""A programmer who edits, renames and deletes sources and switches branches, and the check of the brains afterwards."""

import contextlib
import os
import re
import shutil

from sidecar.text import decode
from tests.support.project import Project, paths_below, section

_FOLDERS = ("app", "app/core", "app/core/deep", "lib", "lib/extra", "web")
_STEMS = ("cart", "order", "price", "stock", "user")
_SUFFIXES = (".py", ".py", ".ts")
_BRANCHES = ("main", "feature", "hotfix")
_CODECS = ("utf-8",) * 5 + ("utf-8-sig", "utf-16", "latin-1")
_FIRST_FILES = 25
_BUSY = ("app", "lib", "web")
_RESTING = "old"


class Programmer:
    """Names come from a fixed list, so the tree keeps its size however long the round is."""

    def __init__(self, project, chance, resting_files):
        self._project = project
        self._chance = chance
        self.agent = None
        for number in range(resting_files):
            project.write(f"{_RESTING}/part{number % 10}/old{number}.py", f"def old_{number}():\n    pass\n")
        for _ in range(_FIRST_FILES):
            self._save(self._any_path())
        project.commit()
        for branch in _BRANCHES[1:]:
            project.git("branch", branch)
        self._moves = {
            self._edit: 30,
            self._edit_and_read: 20,
            self._rename: 12,
            self._delete: 8,
            self._edit_and_search: 12,
            self._switch_branch: 6,
            self._move_folder: 3,
            self._delete_brain: 3,
            self._delete_folder: 1,
        }

    def step(self):
        (move,) = self._chance.choices(list(self._moves), list(self._moves.values()))
        # A folder may be in the way or gone, and the disk may be full.
        with contextlib.suppress(OSError):
            move()

    def _any_path(self):
        return "{}/{}{}".format(*map(self._chance.choice, (_FOLDERS, _STEMS, _SUFFIXES)))

    def _some_source(self):
        return self._chance.choice(sources_of(self._project) or [self._any_path()])

    def _save(self, path):
        others = [self._any_path().rpartition(".")[0] for _ in range(self._chance.randrange(4))]
        names = [f"step_{self._chance.randrange(10**6)}" for _ in range(self._chance.randint(1, 5))]
        if path.endswith(".py"):
            lines = [f"import {other.replace('/', '.')}" for other in others]
            lines += [f'def {name}():\n    """Größe."""' for name in names]
        else:
            lines = [f'import "{"../" * path.count("/")}{other}";' for other in others]
            lines += [f"export function {name}() {{}}" for name in names]
        text = "\n".join([*lines, ""]).replace("\n", self._chance.choice(["\n", "\n", "\r\n"]))
        content = text.encode(self._chance.choice(_CODECS))
        if self._chance.random() < 0.5:
            self._project.write(path, content)
        else:
            self._project.write(f"{path}~", content).replace(self._project.root / path)
        return content

    def _edit(self):
        self._save(self._any_path())

    def _edit_and_read(self):
        path = self._any_path()
        names = re.findall(r"step_\d+", decode(self._save(path)))
        answer = self.agent.ask("get_brain", paths=[path])
        if answer and re.findall(r"step_\d+", answer["text"]) != names:
            self.agent.fault(f"get_brain was stale right after a save of {path}: {answer['text']}")

    def _edit_and_search(self):
        path = self._any_path()
        name = re.search(r"step_\d+", decode(self._save(path)))[0]
        answer = self.agent.ask("search_code", query=name)
        # An index that cannot be written may lag.
        if answer and path not in str(answer) and not self.agent.record.trouble.is_set():
            self.agent.fault(f"search_code missed {name} right after a save of {path}: {answer}")

    def _rename(self):
        os.renames(self._project.root / self._some_source(), self._project.root / self._any_path())

    def _delete(self):
        (self._project.root / self._some_source()).unlink()

    def _delete_brain(self):
        (self._project.root / f".brain/files/{self._some_source()}.brain").unlink()

    def _move_folder(self):
        old, new = (self._project.root / name for name in self._chance.sample(_FOLDERS[1:], 2))
        if not old.is_relative_to(new) and not new.is_relative_to(old):
            shutil.rmtree(new, ignore_errors=True)
            old.rename(new)

    def _delete_folder(self):
        shutil.rmtree(self._project.root / self._chance.choice(_FOLDERS))

    def _switch_branch(self):
        branch = self._chance.choice(_BRANCHES)
        for arguments in (["add", "-A"], ["commit", "-qm", "Change"], ["switch", "-qf", branch]):
            self._project.git(*arguments, check=False)


def sources_of(project, tops=_BUSY):
    found = (path for top in tops for path in paths_below(project.root / top))
    return [path.relative_to(project.root).as_posix() for path in found if path.suffix in _SUFFIXES]


def copy_sources(project, root):
    """A new repository with the same sources, which no daemon has seen."""
    fresh = Project.create(root)
    for path in sources_of(project, (*_BUSY, _RESTING)):
        fresh.write(path, (project.root / path).read_bytes())
    return fresh


def brain_faults(project, fresh):
    ours, theirs = _facts_of(project), _facts_of(fresh)
    differing = sorted(name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name))
    return [f"{name} has {ours.get(name)}, and a fresh scan gives {theirs.get(name)}" for name in differing]


def _facts_of(project):
    brains = {name: project.read(name) for name in project.brains()}
    return {name: _facts_in(text) if "## Conventions" in text else text for name, text in brains.items()}


def _facts_in(brain):
    source_and_hash = brain.split("\n")[1:3]
    return [*source_and_hash, section(brain, "Key exports"), section(brain, "Collaborators")]
