"""Many HTTP clients at once, each a principal of its own, and a check of all that they were promised."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.web import HttpMcpClient, http_client

SHARED_NOTE = "shared/log.md"


class Member:
    """Every second one has a session; the others send requests that stand alone."""

    def __init__(self, number, url, token):
        self.name = f"member{number}"
        self.lines = []
        self.notes = {}
        self.tasks = []
        self.seconds = []
        self._has_session = number % 2 == 0
        self._address = (url, token)
        self._chance = random.Random(number)

    def work(self, goes_on, pause):
        steps = [self._append, self._write, self._search, self._do_a_task, self._read_a_brain, self._read]
        self._chance.shuffle(steps)
        with http_client(*self._address) as http:
            self._client = HttpMcpClient(http)
            if self._has_session:
                self._client.initialize(self.name)
            for turn, step in itertools.takewhile(lambda each: goes_on(each[0]), enumerate(itertools.cycle(steps))):
                time.sleep(self._chance.uniform(0, 2 * pause))
                step(f"{self.name}-{turn}")

    def _call(self, tool, **arguments):
        started = time.perf_counter()
        result = self._client.call(tool, **arguments)
        self.seconds.append(time.perf_counter() - started)
        assert not result.failed, f"{tool}: {result.text}"
        return result

    def _append(self, mark):
        self._call("append_document", path=SHARED_NOTE, text=f"{mark}\n", commit_message="Log")
        self.lines.append(mark)

    def _write(self, mark):
        self._call("write_document", path=f"shared/{mark}.md", content=f"# {mark}\n", commit_message="Note")
        self.notes[f"shared/{mark}.md"] = f"# {mark}\n"

    def _search(self, _):
        assert self._call("search_knowledge", query="log").json["hits"]

    def _read(self, _):
        self._call("get_document", path=SHARED_NOTE)

    def _read_a_brain(self, _):
        assert "class Cart" in self._call("get_brain", paths=["cart.py"]).text

    def _do_a_task(self, mark):
        key = self._call("create_task", space="shared", title=mark).json["task_id"]
        token = self._call("claim_task", task_id=key).json["claim_token"]
        self._call("complete_task", task_id=key, claim_token=token, result=mark)
        self.tasks.append(key)


class Crowd:
    """`editor` is a local MCP client, and each token may do an AGENT's work in `shared` and read the code."""

    def __init__(self, editor, url, tokens):
        self.members = [Member(number, url, token) for number, token in enumerate(tokens)]
        self._editor = editor
        self._errors = []

    @property
    def writes(self):
        return sum(len(each.lines) + len(each.notes) + 3 * len(each.tasks) for each in self.members)

    def work(self, goes_on, pause=0):
        """`goes_on` takes the number of steps that a member has made."""
        assert not self._editor.call("write_document", path=SHARED_NOTE, content="# Log\n", commit_message="Log").failed
        with ThreadPoolExecutor(len(self.members)) as pool:
            running = [pool.submit(member.work, goes_on, pause) for member in self.members]
        self._errors = [repr(each.exception()) for each in running if each.exception()]

    def faults(self, folder):
        """`folder` holds the notes."""
        faults = list(self._errors)
        logged = (folder / SHARED_NOTE).read_text().split()
        for member in self.members:
            faults += [
                f"{mark} was logged {logged.count(mark)} times" for mark in member.lines if logged.count(mark) != 1
            ]
            faults += [f"{path} differs" for path, text in member.notes.items() if (folder / path).read_text() != text]
            states = {key: self._editor.call("get_task", task_id=key).json["status"] for key in member.tasks}
            faults += [f"{key} is {state}" for key, state in states.items() if state != "COMPLETED"]
        return faults
