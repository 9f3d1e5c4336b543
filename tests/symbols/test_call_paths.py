"""`A -> B` and `A ->` in `read_symbol`."""

import re

import pytest

from tests.support.web import new_token

CLIENT = """import time

from web.wire import Wire, Socket


class Client:
    def __init__(self):
        self.wire: Wire = Socket()
        self.sign = stamp

    def get(self, url):
        return self.send(url)

    def send(self, url):
        def again():
            return self.get(url)

        self.sign(url)
        retry(again, report)
        return self.wire.push(url)


def stamp(url):
    return time.monotonic()


def retry(action, on_error):
    return on_error.write_down(action)


def report(error):
    pass


class Log:
    def write_down(self, what):
        pass
"""
WIRE = """class Wire:
    def push(self, data):
        raise NotImplementedError


class Socket(Wire):
    def push(self, data):
        return encode(data)


class Pipe(Wire):
    def push(self, data):
        return super().push(data)


def encode(data):
    return data
"""
SERVER = """package web

type Layer func(int) int

type Server struct {
	layers []Layer
}

func (s *Server) Prepare() {
	logged := logging()
	s.layers = append(s.layers, logged)
}

func (s *Server) Serve() {
	for _, layers := range s.layers {
		layers(1)
	}
}

func logging() Layer {
	return func(n int) int { return record(n) }
}

func record(n int) int { return n }
"""
WIDE = "".join(
    f"def step_{n}():\n" + "".join(f"    step_{n * 4 + more}()\n" for more in range(1, 5) if n < 100) + "    pass\n"
    for n in range(401)
)
FILES = {
    "web/client.py": CLIENT,
    "web/wire.py": WIRE,
    "web/server.go": SERVER,
    "web/wide.py": WIDE,
    "tests/test_wire.py": "from web.wire import Wire\n\n\nclass Fake(Wire):\n    def push(self, data):\n        pass\n",
}


@pytest.fixture
def daemon(project, start, ollama):
    ollama.models = []
    for path, text in FILES.items():
        project.write(path, text)
    return start()


def test_call_paths_as_an_agent_reads_them(daemon):
    agent = daemon.client()

    def read(given):
        return agent.call("read_symbol", symbols=[given]).text

    assert read("Client.get -> encode").split("Or")[0] == (
        "web/client.py::Client.get L11-12  12: return self.send(url)\n"
        "Client.send L14-20  20: return self.wire.push(url)\n"
        "web/wire.py::Socket.push L7-8 (implements Wire.push, 1 of 2)  8: return encode(data)\n"
        "encode L16-17\n"
    )
    assert read("web/client.py:12 -> web/wire.py::encode") == read("Client.get \u2192 encode") == read("get -> encode")
    assert read("Client.get->encode") == read("get -> encode")
    assert read("Client->get").startswith("web/client.py::Client.get L11-12\n11\t")
    assert read("Client.send -> time.monotonic") == (
        "web/client.py::Client.send L14-20  18: self.sign(url)\n"
        "Client.sign L9 (field, set at 9)  9: self.sign = stamp\n"
        "stamp L23-24 (its value)  24: return time.monotonic()\n"
        "monotonic (outside this repository, or on a value of unknown type)\n"
    )
    assert read("Client.send -> push").endswith("Implemented by web/wire.py: Pipe.push L12-13, Socket.push L7-8\n")
    assert read("Server.Serve -> record") == (
        "web/server.go::Server.Serve L14-18  15: for _, layers := range s.layers {\n"
        "Server.layers L6 (field, set at 11)  10: logged := logging()\n"
        "logging L20-22 (makes its value)  21: return func(n int) int { return record(n) }\n"
        "record L24\n"
    )
    assert read("get -> retry -> Log.write_down").endswith("Log.write_down L36-37 (possible, by name alone)\n")
    for unconnected in ("encode -> Client.get", "Pipe.push -> encode", "Client.get -> os.monotonic"):
        assert read(unconnected).startswith("No chain of calls"), unconnected

    tree = read("Client.get ->").splitlines()
    assert tree[:2] == ["web/client.py::Client.get L11-12", " 12 Client.send L14"]
    for row in ("  19 Client.send.again L15 (as a value)", "  19 report L31 (as a value)", "   8 encode L16"):
        assert row in tree
    assert not any("Fake" in row or "Cut" in row for row in tree)

    wide = read("step_0 ->")
    names = re.findall(r"step_\d+", wide)
    assert 2500 < len(wide.encode()) < 3200 and len(names) == len(set(names))
    assert " +4\n" in wide and "Cut at each +N" in wide

    for given, error in {"-> encode": "invalid", "get -> nowhere_at_all": "not_found", "nil ->": "not_found"}.items():
        assert agent.call("read_symbol", symbols=[given]).json["error"].startswith(error), given
    assert "call path" in agent.call("find_references", symbol="get -> encode").json["message"]

    remote = daemon.client(token=new_token(daemon, code=True))
    assert remote.call("read_symbol", symbols=["Client.sign -> monotonic"]).text.splitlines()[:2] == [
        "web/client.py::Client.sign L9  9",
        "stamp L23-24 (its value)  24",
    ]


def test_a_hook_is_followed_by_its_name_and_a_broken_chain_shows_the_way_back(project, start):
    project.write("core.py", "def run(hooks, step):\n    hooks.on_job_start()\n    step()\n")
    project.write(
        "plugin.py",
        "LIMIT = 3\nNAMES = load()\n\n\ndef on_job_start():\n    return LIMIT, NAMES\n\n\n"
        "def tidy():\n    return sweep()\n\n\ndef sweep():\n    pass\n",
    )
    agent = start().client()

    def read(symbol):
        return agent.call("read_symbol", symbols=[symbol]).text

    assert read("run -> on_job_start").endswith("plugin.py::on_job_start L5-6 (possible, by name alone)\n")
    assert read("run -> sweep").endswith("shows what it calls.\nsweep is used by tidy at plugin.py:10\n")
    assert "\nIt reads:\n1\tLIMIT = 3\n0 uses" in read("on_job_start")


def test_a_call_with_no_name_ends_no_chain(project, start):
    project.write("a.ts", "import tag from 'etag'\nexport function go() { tag() }\nexport class Box { open() {} }\n")

    assert start().client().call("read_symbol", symbols=["go -> Box.open"]).text.startswith("No chain of calls")
