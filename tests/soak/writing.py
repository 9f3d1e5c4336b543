"""Agents and a person who write notes, each remembering what it was promised, and the check of those promises."""

import contextlib
import itertools
import subprocess

from tests.soak.agent import audited
from tests.support.project import Project

_OWN_NOTES = 6
_LINES_A_LOG = 200


def folder_of(project):
    return Project(project.location.notes_folder)


class Scribe:
    """Only it writes its own notes, so it knows their every byte. It also appends to logs that all scribes share.

    After a call with no clear outcome its notes must be as they were or as the call would leave them, never between.
    """

    def __init__(self, agent, chance):
        self.agent = agent
        self.commits = set()
        self._chance = chance
        self._paths = [f"projects/{agent.name}/{number}.md" for number in range(_OWN_NOTES)]
        self._notes = {}
        self._perhaps = None
        self._logged = []
        self._numbers = itertools.count()
        self._moves = [self._write, self._append, self._edit, self._move, self._delete, self._log, self._search]

    def step(self):
        if self._perhaps is not None and not self.agent.record.trouble.is_set():
            self._find_out()
        path = self._chance.choice(self._paths)
        number = next(self._numbers)
        line = f"{self.agent.name} line {number} is about `app/cart.py`.\n"
        move = self._chance.choice(self._moves) if path in self._notes else self._write
        # For as long as the trouble lasts, a call that has failed may yet take effect.
        (move if self._perhaps is None else self._log)(path, line, number)

    def faults(self, project):
        folder = folder_of(project)
        found = {path: text for path in self._paths if (text := folder.read(path))}
        faults = [] if found in (self._notes, self._perhaps) else [f"its notes are {found}, not {self._notes}"]
        logs = {path: folder.read(path) for path in {path for path, _ in self._logged}}
        faults += [f"{line!r} is lost or doubled" for path, line in self._logged if logs[path].count(line) != 1]
        history = set(folder.git("rev-list", "HEAD").split())
        recorded = {record["details"].get("commit") for record in audited(project, "note")}
        faults += [f"commit {commit} is not in the history" for commit in self.commits - history]
        faults += [f"commit {commit} has no audit record" for commit in self.commits - recorded]
        return [f"{self.agent.name}: {fault}" for fault in faults]

    def _change(self, tool, changes, **arguments):
        after = {path: text for path, text in (self._notes | changes).items() if text is not None}
        if answer := self.agent.ask(tool, commit_message="Change", **arguments):
            self._notes = after
            self.commits.add(answer["commit"])
        else:
            self._perhaps = after

    def _find_out(self):
        answers = {path: self.agent.ask("get_document", may=["not_found"], path=path) for path in self._paths}
        if all(answers.values()):
            found = {path: answer["content"] for path, answer in answers.items() if "content" in answer}
            if found not in (self._notes, self._perhaps):
                self.agent.fault(f"its notes are {found}, neither {self._notes} nor {self._perhaps}")
            self._notes, self._perhaps = found, None

    def _expected(self, path):
        """The arguments that say which version is replaced, or None if it cannot be read."""
        if path not in self._notes:
            return {}
        answer = self.agent.ask("get_document", path=path)
        if answer and answer["content"] != self._notes[path]:
            self.agent.fault(f"{path} reads {answer['content']!r}, not {self._notes[path]!r}")
        return answer and {"expected_git_commit": answer["git_commit"]}

    def _write(self, path, line, _):
        if (expected := self._expected(path)) is not None:
            self._change("write_document", {path: line}, path=path, content=line, **expected)

    def _append(self, path, line, _):
        self._change("append_document", {path: self._notes[path] + line}, path=path, text=line)

    def _edit(self, path, line, _):
        old = self._chance.choice(self._notes[path].splitlines(keepends=True))
        edited = self._notes[path].replace(old, line)
        self._change("edit_document", {path: edited}, path=path, old_text=old, new_text=line)

    def _move(self, path, *_):
        if (new := self._chance.choice(self._paths)) not in self._notes:
            self._change("move_document", {path: None, new: self._notes[path]}, path=path, new_path=new)

    def _delete(self, path, *_):
        if expected := self._expected(path):
            self._change("delete_document", {path: None}, path=path, **expected)

    def _log(self, _, line, number):
        path = f"team/log-{number // _LINES_A_LOG}.md"
        if answer := self.agent.ask("append_document", path=path, text=line, commit_message="Log"):
            self._logged.append((path, line))
            self.commits.add(answer["commit"])

    def _search(self, *_):
        self.agent.ask("search_knowledge", query=self.agent.name)


class Person:
    """Saves notes with an editor now and then. Each last save must stay on the disk and get committed."""

    def __init__(self, project, chance):
        self._folder = folder_of(project)
        self._chance = chance
        self._saved = {}

    def step(self):
        path = f"systems/by-hand-{self._chance.randrange(3)}.md"
        text = f"# By hand\n\nVersion {self._chance.randrange(10**6)}.\n"
        if not self._saved or self._chance.random() < 0.1:
            draft = self._folder.root.parent / "draft"
            with contextlib.suppress(OSError):
                (self._folder.root / path).parent.mkdir(exist_ok=True)
                draft.write_text(text)
                draft.replace(self._folder.root / path)
                self._saved[path] = text

    def faults(self):
        kept = {path: self._folder.git("show", f"HEAD:{path}", check=False) for path in self._saved}
        return [f"the last save of {path} is not committed" for path in kept if kept[path] != self._saved[path]]


def repository_faults(folder):
    """What git has against a notes folder: damage, or anything that is not committed."""
    faults = []
    for arguments in (["fsck", "--strict", "--no-dangling"], ["--no-optional-locks", "status", "--porcelain"]):
        done = subprocess.run(["git", *arguments], cwd=folder.root, capture_output=True, text=True)
        if done.returncode or done.stdout:
            faults.append(f"`git {' '.join(arguments)}` says: {done.stdout}{done.stderr}")
    return faults
