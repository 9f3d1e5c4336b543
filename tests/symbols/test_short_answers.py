"""What `read_symbol` and `find_references` point at, fold, and leave out."""

import time
from types import SimpleNamespace

from sidecar.symbols.deadline import Deadline, TimedCodebase
from tests.support.web import new_token

LOADER = """class Loader {
    static void load(String text, int size) {
        int a = 1;
        int b = 2;
        load(text);
    }
    static void load(String text) {
        int a = 1;
        int b = 2;
        int c = 3;
        finish();
    }
    static void load(Object any) {
        int a = 1;
        int b = 2;
        int c = 3;
    }
    static void finish() {}
    /**
     * Starts the load, e.g. of a page. It is
     * the only way in.
     *
     * @see Loader
     * @since 1
     */
    void start() {
        load("a", 1);
    }
    void guess(Source source) {
        load(source.next());
    }
}
"""
JOBS = (
    'def work(job):\n    """Does the\n    job. All of it.\n' + "    More.\n" * 6 + '    """\n'
    + "".join(f"    get_the_value_{n}()\n" for n in range(40))
    + "    finish(job)\n\n\ndef finish(job):\n" + "    job += 1\n" * 5
    + "".join(f"def get_the_value_{n}():\n    return 1\n" for n in range(40))
)  # fmt: skip
AID = """class Client:
    def get(self):
        return self.open()

    def open(self):
        return self.run_app()

    def run_app(self):
        return run_app()


def run_app():
    pass
"""
FILES = {
    "Loader.java": LOADER,
    "kit/jobs.py": JOBS,
    "kit/__init__.py": "from kit.test import Client\n",
    "kit/test.py": AID,
    "tests/test_kit.py": "from kit.test import Client\nclass Own(Client):\n    def open(self): self.run_app()\n",
    "kit/a.py": "def patch(one, two):\n    one.run_app = None\n    two.run_app()\n    one.run_app = two.run_app\n",
    "kit/broken.py": 'def broken(:\n    x = """\n' + "    finish(1)\n" * 4 + '"""\n',
}


def test_answers_point_at_what_is_called_in_few_bytes(project, start, ollama):
    ollama.models = []
    for path, text in FILES.items():
        project.write(path, text)
    daemon = start()
    agent = daemon.client()

    def read(*symbols):
        return agent.call("read_symbol", symbols=list(symbols)).text

    assert "Calls: .load L2-6\n" in read("Loader.start")
    assert "Calls: .load L7-12 L13-17\n" in read("Loader.guess")
    assert read("Loader.start -> Loader.load").endswith("\nLoader.load L2-6\n")
    assert read("Loader.start -> Loader.finish").splitlines()[1:] == [
        "Loader.load L2-6  5: load(text);",
        "Loader.load L7-12  11: finish();",
        "Loader.finish L18",
    ]
    assert read("Loader.start ->").splitlines()[1:3] == [" 27 Loader.load L2", "  5 Loader.load L7"]

    assert read("Client.get -> run_app").splitlines()[2:] == [
        "Client.run_app L8-9  9: return run_app()",
        "run_app L12-13",
    ]

    alone, together = read("work"), read("work", "jobs.py::finish")
    calls = next(row for row in alone.splitlines() if row.startswith("Calls"))
    assert calls.startswith("Calls: finish L54-59; also get_the_value_0, ") and calls.endswith(" more")
    assert len(calls) <= 350 and "Calls: get_the_value_0, " in together

    assert "\n19-25\t[comment folded] Starts the load, e.g. of a page.\n26\t" in read("Loader.start")
    assert "\n2-10\t[docstring folded] Does the job.\n11\t" in together
    assert "folded" not in alone + read("kit/jobs.py:1-20", "Loader.java:19-28")

    gaps = agent.call("find_references", symbol="jobs.py::finish").text
    assert "Not parsed:\n" + "".join(f"kit/broken.py:{n}  finish(1)\n" for n in (3, 4, 5)) + "1 use" in gaps
    remote = daemon.client(token=new_token(daemon, code=True))
    hidden = remote.call("find_references", symbol="jobs.py::finish").text
    assert "kit/broken.py:3" in hidden and "finish(1)" not in hidden
    assert (
        " 3 patch  two.run_app()\n 4  one.run_app = two.run_app\n"
        "Unlikely, as they assign to it:\nkit/a.py  one.run_app 2\n"
    ) in agent.call("find_references", symbol="Client.run_app").text


def test_making_tables_counts_only_against_the_longer_bound(monkeypatch):
    clock = SimpleNamespace(now=0)

    def spend(seconds):
        clock.now += seconds

    monkeypatch.setattr(time, "thread_time", lambda: clock.now)
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    codebase = TimedCodebase(SimpleNamespace(table=lambda path: spend(10)))
    deadline = Deadline(codebase)
    codebase.table("a")
    codebase.table("b")
    assert not deadline.has_passed
    codebase.table("c")
    assert deadline.has_passed

    deadline = Deadline(codebase)
    spend(5)
    assert deadline.has_passed
