"""What the answer lists and names, and what it leaves out as noise."""

from tests.impact.test_impact import behind
from tests.support.web import new_token


def committed(project, start, files):
    for path, text in files.items():
        project.write(path, text)
    project.commit()
    return start()


def reasons(answer):
    return {each["path"]: each["why"] for each in answer["tests"]}


def test_an_updated_call_fits_and_other_constructors_are_no_users(project, start):
    code = "def f(a) -> tuple[int, int]:\n    return 1, 2\ndef g():\n    x, y = f(1)\ndef h():\n    y = f(1)\n"
    state = "class State:\n    def __init__(self):\n        self.a = 1\n"
    heir = "class {}({}):\n    def __init__(self):\n        super().__init__()\n"
    users = f"from pkg import State\n{heir.format('Heir', 'State')}{heir.format('Other', 'make()')}State()\n"
    files = {"a.py": code, "pkg/__init__.py": state, "use.py": users, "far.py": heir.format("Far", "make()")}
    daemon = committed(project, start, files | {"tests/test_pkg.py": "def test_it():\n    assert 1\n"})
    project.write("a.py", code.replace("tuple[int, int]", "int").replace("x, y", "y"))
    project.write("pkg/__init__.py", state.replace("1", "2"))
    answer = daemon.command("impact")
    assert behind(answer) == ["a.py:6"]
    users = [(each["path"], each["line"]) for each in answer["users"] if each["of"].endswith("__init__")]
    assert users == [("use.py", 4), ("use.py", 8)]
    assert reasons(answer) == {"tests/test_pkg.py": "is named after pkg/__init__.py"}


def test_reasons_keep_to_the_package_and_name_words_but_no_secret(project, start):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    code, test = "export function run() {\n  return 1\n}\n", "test('it', () => {})\n"
    files = {f"{name}/package.json": "{}" for name in "abc"} | {"a/src/parse.ts": code, "c/src/scan.ts": code}
    files |= dict.fromkeys(("a/tests/parse.spec.ts", "b/tests/parse.spec.ts", "b/tests/scan.spec.ts"), test)
    daemon = committed(project, start, files | {"b/tests/z.spec.ts": f"check(oddLimit, '{token}')\n"})
    project.write("a/src/parse.ts", code.replace("1", f"[oddLimit, '{token}']"))
    project.write("c/src/scan.ts", code.replace("1", "2"))
    assert reasons(daemon.command("impact")) == {
        "a/tests/parse.spec.ts": "is named after parse.ts",
        "b/tests/scan.spec.ts": "is named after scan.ts",
        "b/tests/z.spec.ts": "has rare words of the changed lines (oddLimit)",
    }
    assert "oddLimit" not in daemon.client(token=new_token(daemon, code=True, spaces=())).call("impact").text


def test_an_edited_property_moves_what_follows_and_a_broken_body_is_told(project, start):
    code = "class A:\n    @property\n    def size(self):\n        return 1\n    def use(self):\n        self.size\n"
    daemon = committed(project, start, {"a.py": code})
    project.write("a.py", code.replace("return 1", "b = 2\n        return b"))
    answer = daemon.command("impact")
    assert [(each["symbol"], each["line"], each["end_line"]) for each in answer["changed"]] == [("a.py::A.size", 2, 5)]
    assert [(each["symbol"], each["line"]) for each in answer["users"]] == [("A.use", 7)]
    project.write("a.py", code.replace("return 1", "return 1 +* 2"))
    assert daemon.command("impact")["incomplete"][0].startswith("a.py does not parse at line 4")


def test_quoted_lines_are_shared_and_weak_likeness_names_no_test(project, start):
    long = "def first():\n" + "".join(f"    value_{number} = 1000\n" for number in range(40))
    code = f"{long}def read_limit_body():\n    return 1000\ndef read():\n    return read_limit_body()\n"
    names = ("limit_body_size", "read_body", "read_limit_body_twice")
    tests = "".join(f"def test_{name}():\n    assert 1\n" for name in names)
    tests += "def test_caller():\n    web.read()\ndef test_namesake():\n    b.read()\n"
    others = dict.fromkeys(("b.py", "c.py"), "def read():\n    return 0\n")
    daemon = committed(project, start, {"web.py": code, "tests/test_web.py": f"import b, web\n{tests}", **others})
    project.write("web.py", code.replace("1000", "2000"))
    answer = daemon.command("impact")
    first, second = (each["diff"] for each in answer["changed"])
    assert (first[0], first[-1]) == ("2- value_0 = 1000", "…")
    assert "2+ value_0 = 2000" in first
    assert second == ["43- return 1000", "43+ return 2000"]
    assert sorted(answer["tests"][0]["cases"]) == ["test_caller", "test_read_limit_body_twice"]
    assert "changed first L1-41 (at 2-41)\n" in daemon.client().call("impact").text
    project.write("web.py", code.replace("body():\n    return 1000", "body(\n    size=1,\n):\n    return size"))
    assert daemon.command("impact")["changed"][0]["diff"] == ["42- return 1000", "45+ return size"]
