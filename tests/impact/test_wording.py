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


def test_a_test_of_the_same_name_in_another_package_is_not_named(project, start):
    files = {"app/pubspec.yaml": "name: app\n", "app/lib/format.dart": "int run() => 1;\n"}
    files |= dict.fromkeys(("app/test/format_test.dart", "other/test/format_test.dart"), "void main() {}\n")
    daemon = committed(project, start, files)
    project.write("app/lib/format.dart", "int run() => 2;\n")

    named = [path for path, why in reasons(daemon.command("impact")).items() if why.startswith("is named after")]
    assert named == ["app/test/format_test.dart"]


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


def test_edited_inline_tests_and_direct_users_rank_first(project, start):
    rust = "pub fn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {}\n}\n"
    code = "def price():\n    return 1000\n"
    files = {"a.rs": rust, "b.rs": rust, "z.rs": rust, "money.py": code}
    files["tests/test_z.py"] = "from money import price\ndef test_it():\n    price()\n    price()\n"
    daemon = committed(project, start, files)
    for number in range(4):
        project.write("money.py", f"{code}# {number}\n")
        project.write("tests/test_price_text.py", f"def test_it():\n    assert 'price odd_word {number}'\n")
        project.commit()
    project.write("money.py", code.replace("1000", "odd_word"))
    project.write("a.rs", rust.replace("1", "2"))
    project.write("b.rs", rust.replace("old() {}", "old() { f(); }"))
    project.write("z.rs", rust.replace("old() {}", "old() {}\n    #[test]\n    fn new() {}"))
    ranked = list(reasons(daemon.command("impact")))
    assert ranked == ["z.rs", "b.rs", "a.rs", "tests/test_z.py", "tests/test_price_text.py"]


def test_common_names_are_counted_and_cut_files_are_named(project, start):
    def kind(name, *methods):
        return f"class {name}:\n" + "".join(f"    def {each}(self):\n        return 1\n" for each in methods)

    files = {"a.py": kind("A", "load", "rare", "save", "send"), "b.py": kind("B", "load")}
    files |= {f"use{n}.py": "def f(x):\n    x.load()\n    x.save()\n    x.send()\n    x.fresh()\n" for n in range(4)}
    daemon = committed(project, start, files | {"one.py": "def f(x):\n    x.rare()\n"})
    project.write("a.py", kind("A", "save", "send", "fresh").replace("1", "2"))
    project.write("new.py", "from a import A\nA().save()\n")
    text = daemon.client().call("impact").text
    assert text[text.index("Left behind") : text.index("No test")].splitlines() == [
        "Left behind:",
        "  one.py:2 f (possible)  x.rare()",
        "  A.load is a common name: 4 possible uses in 4 files",
        "Users outside the diff:",
        "  only possible users: A.save (4), A.send (4)",
    ]
    for number in range(10):
        project.write(f"z{number}.py", "".join(f"def long_function_{number}_{n}(): ...\n" for n in range(30)))
    text = daemon.client().call("impact").text
    assert "long_function_0_29 L30" in text
    assert "z9.py, new.py\n" in text


def test_what_only_the_parent_module_sees_has_no_possible_users_elsewhere(project, start):
    code, use = "pub struct P;\nimpl P {\n    pub(super) fn pack(&self) {}\n}\n", "fn f() {\n    make().pack();\n}\n"
    daemon = committed(project, start, {"src/a/part.rs": code, "src/a/near.rs": use, "src/far.rs": use})
    for edited in (code.replace("&self", "&self, n: u8"), "pub struct P;\n"):
        project.write("src/a/part.rs", edited)
        assert behind(daemon.command("impact")) == ["src/a/near.rs:2"]


def test_a_long_signature_is_compared_whole_and_told_by_its_differences(project, start):
    options = ", ".join(f"option_{number}: dict[str, int] | None = None" for number in range(20))
    code = "".join(f"def {name}(url, *, proxies=None, {options}, last=0):\n    pass\n" for name in ("get", "put"))
    calls = "from api import get\nget(1, option_11={})\nget(1, last=1)\nget(1, proxies=2)\n"
    daemon = committed(project, start, {"api.py": code, "use.py": calls})
    project.write("api.py", code.replace("proxies=None, ", "").replace("last=0", "final=0"))

    assert behind(daemon.command("impact")) == ["use.py:3", "use.py:4"]
    assert "  signature get L1-2, put L3-4: -proxies=None; -last=0; +final=0\n" in daemon.client().call("impact").text


def test_a_long_signature_is_not_split_in_its_generics_nor_cut_at_a_division(project, start):
    numbers = range(12)
    typed, plain = (", ".join(f"option_{number}{kind}" for number in numbers) for kind in (": u8", "=None"))
    files = {
        "lib.rs": f"pub fn fold<T: Fn(A, B)>(step: T, {typed}) -> Result<(), E> {{\n    todo!()\n}}\n",
        "api.py": f"def cut(text, size, at=8 // 2, {plain}, last=0):\n    pass\n",
        "use.py": "from api import cut\ncut('', 1, last=1)\ncut(\n    8 // 2,\n    1,\n)\n",
    }
    daemon = committed(project, start, files)
    project.write("lib.rs", files["lib.rs"].replace("B)", "C)").replace("(), E", "u8, E"))
    project.write("api.py", files["api.py"].replace("last=0", "final=0"))

    text = daemon.client().call("impact").text
    assert "-pub fn fold<T: Fn(A, B)>; --> Result<(), E>; +pub fn fold<T: Fn(A, C)>; +-> Result<u8, E>\n" in text
    assert ": -last=0; +final=0\n" in text
    assert behind(daemon.command("impact")) == ["use.py:2"]
