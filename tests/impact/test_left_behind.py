"""Changes that break a use though no signature shows it. A line that ends in `!` is left behind, and no other."""

from tests.impact.shop import MONEY
from tests.impact.test_hook import edit
from tests.impact.test_impact import behind, changed, files, reset

DATA = "from dataclasses import dataclass, field\n@dataclass\nclass A:\n    x: int\n"
INIT = "    def __init__(self, a):\n        pass\n"
BASE = f"class P:\n{INIT}    def hi(self):\n        pass\n"
METHOD = "class A:\n{}    def f({}):\n        return 1\n"
PLAIN = METHOD.format("", "self")
JAVA = "package {};\nclass A{} {{\n{}void f() {{}}\n}}\nclass P {{ void hi() {{}} }}\n"

# By file: its text before and after, and that of another file beside it.
CASES = {
    "gone/a.py": (PLAIN + INIT, PLAIN, "A(1)!\nA()\nclass B(A): pass\nB(1)!"),
    "came/a.py": (PLAIN, PLAIN + INIT, "A()!\nA(1)\nclass B(A):\n def __init__(s):\n  super().__init__()!\nB()"),
    "optional/a.py": (PLAIN, PLAIN + INIT.replace("a)", "a=1)"), "A()\nA(*[])"),
    "inherited/a.py": (f"{BASE}class A(P):\n{INIT}", f"{BASE}class A(P):\n    pass\n", "A(1)"),
    "foreign/a.py": (f"class A(dict):\n{INIT}", "class A(dict):\n    pass\n", "A(1)"),
    "base/a.py": (f"{BASE}class A(P): pass\n", f"{BASE}class A: pass\n", "a = A(1)!\na.hi()!\nP(1).hi()"),
    "mixin/a.py": (f"{BASE}class A(P): pass\n", f"{BASE}class M: pass\nclass A(M, P): pass\n", "A(1).hi()"),
    "field/a.py": (DATA, f"{DATA}    y: int\n    z: int\n", "A(1)!\nA(x=1)!\nA(1, 2, z=3)"),
    "hidden/a.py": (DATA, f"{DATA}    y: int = field(repr=False)\n", "A(1)!"),
    "default/a.py": (DATA, f"{DATA}    y: list = field(default_factory=list)\n    z: ClassVar[int]\n", "A(1)"),
    "undecorated/a.py": (DATA, DATA.replace("@dataclass\n", ""), "A(1)!"),
    "annotated/a.py": (PLAIN, f"{PLAIN}    x: int\n", "A()"),
    "tuple/a.py": ("class A(NamedTuple):\n    x: int\n", "class A(NamedTuple):\n    x: int\n    y: int\n", "A(1)!"),
    "model/a.py": ("class A(BaseModel):\n    x: int\n", "class A(BaseModel):\n    y: int\n    x: int\n", "A(x=1)!"),
    "property/a.py": (PLAIN, METHOD.format("    @property\n", "self"), "A().f()!\nA().f"),
    "method/a.py": (METHOD.format("    @property\n", "self"), PLAIN, "A().f()\nA().f!"),
    "static/a.py": (PLAIN, METHOD.format("    @staticmethod\n", "self"), "A().f()!\nA.f(A())"),
    "tidy/a.py": (PLAIN, METHOD.format("    @staticmethod\n", ""), "A().f()"),
    "bound/a.py": (METHOD.format("    @classmethod\n", "cls"), PLAIN, "A().f()\nA.f()!"),
    "ts/a.ts": (
        "class P { hi() {} }\nexport class A extends P { constructor(a: number) { super() }\nf() {}\n}\n",
        "class P { hi() {} }\nexport class A {\nget f() { return 1 }\n}\n",
        "import { A } from './a'\nconst a = new A(1)!\na.hi()!\na.f()!\nnew A()",
    ),
    "java/A.java": (
        JAVA.format("j", " extends P", ""),
        JAVA.format("j", "", "A(int a) {}\n"),
        "package j;\nclass U { void u(A a) {\nnew A();!\nnew A(1);\na.hi();!\n}}",
    ),
    "cs/A.cs": (
        "class A {\npublic A(int a) {}\n}\n",
        "class A {\n}\n",
        "class U { void u() {\nnew A(1);!\nnew A();\n}}",
    ),
    "kt/a.kt": (
        "package k\nclass A(val a: Int) {\n  constructor() : this(1)\n}\n",
        "package k\nclass A(val a: Int) {\n}\n",
        "package k\nfun u() {\nA()!\nA(1)\n}",
    ),
    "swift/a.swift": (
        "func f(_ a: Int, at b: Int = 0, done: () -> Void = {}) {}\nfunc g(of a: Int, done: () -> Void) {}\n",
        "func f(_ a: Int, to b: Int = 0, done: () -> Void = {}) {}\n"
        "func g(of b: Int, c: Int = 0, done: () -> Void) {}\n",
        "f(1, at: 2)!\nf(1)\nf(1) { }\nf(1, to: 2)\ng(of: 1) { }",
    ),
    "scala/a.scala": (
        "package s\ncase class A(a: Int, b: Int = 0)\n",
        "package s\ncase class A(a: Int, b: Int, c: Int*)\n",
        "package s\nval x = A(1)!\nval y = A(1, b = 2)\nval z = A(x: Int, 2)",
    ),
    "dart/a.dart": (
        "class A {\n  A(this.a, {int? b, int c = 0});\n  int a;\n}\n",
        "class A {\n  A(this.a, {required int? b, int c = 0, int? d});\n  int a;\n}\n",
        "import 'a.dart';\nvar x = A(1);!\nvar y = A(1, b: 2);\nvar z = A(1, c: 2);!",
    ),
    "cpp/a.hpp": (
        "struct A {\nint x;\n};\n",
        "struct A {\nint x;\nA(int a, int b);\n};\n",
        '#include "a.hpp"\nvoid u() {\nnew A();!\nA b(1, 2);\n}',
    ),
    "rb/a.rb": (
        "class A\nend\n",
        "class A\n  def initialize(a)\n  end\nend\n",
        "require_relative 'a'\nA.new!\nA.new(1)",
    ),
    "php/a.php": (
        "<?php\nclass A {\n}\n",
        "<?php\nclass A {\nfunction __construct($a) {}\n}\n",
        "<?php\nnew A();!\nnew A(1);",
    ),
}


def test_constructors_bases_fields_and_decorators_leave_uses_behind(project, start, patient):
    expected = {}
    for path, (before, _, uses) in CASES.items():
        folder, extension = path.partition("/")[0], path.rpartition(".")[2]
        user = f"{folder}/use.{extension}"
        lines = [f"from {folder}.a import *"] * (extension == "py") + uses.split("\n")
        expected[path] = [f"{user}:{number}" for number, line in enumerate(lines, 1) if line.endswith("!")]
        project.write(path, before)
        project.write(user, "".join(f"{line.removesuffix('!')}\n" for line in lines))
    project.commit()
    daemon = start()
    told = {path: edit(project, after, path) for path, (_, after, _) in CASES.items()}
    assert sorted(set(behind(daemon.command("impact")))) == sorted(each for own in expected.values() for each in own)
    named = {path: text and text.partition(" behind: ")[2] for path, text in told.items()}
    assert named == {path: f"{', '.join(own)}." if own else "" for path, own in expected.items()}


def test_a_written_call_is_left_behind_if_it_cannot_fit_and_a_line_has_one_row(project, daemon):
    calls = "tax(3)\ntax(3, 4)\ntax(*[3])\ntax(1, 2, 3)\ntax(lambda a, b: a, 2)\n"
    project.write("shop/new.py", f"from shop.money import tax\n{calls}")
    project.write("shop/money.py", MONEY.replace("tax(amount)", "tax(amount, rate)"))
    assert behind(daemon.command("impact")) == ["shop/new.py:2", "shop/new.py:5"]
    reset(project)
    project.git("mv", "shop/money.py", "shop/cash.py")
    rows = daemon.client().call("impact").text.partition("Left behind:\n")[2].partition("\nTests")[0].split("\n")
    assert [row.split()[0] for row in rows] == [
        *(f"shop/cart.py:{line}" for line in (1, 9, 12)),
        *(f"tests/test_rounding.py:{line}" for line in (1, 5)),
    ]


def test_files_that_cannot_be_searched_are_named(project, daemon, patient):
    project.write("shop/fast.pyx", "from shop.money import tax\n")
    project.write("shop/large.py", "from shop.money import tax\n" + "SIZE = 1\n" * 300_000)
    project.commit()
    daemon.sync()
    assert edit(project, MONEY.replace("tax(amount)", "tax(amount, rate=1)")) == ""
    told = edit(project, MONEY.replace("def tax", "def vat"))
    assert told.startswith("Sidecar: this edit removed `tax`, and may have left uses behind: ")
    text = daemon.client().call("impact").text
    assert "Uses of tax may be missing" in text
    assert "No users" not in text
    assert all(place in each for place in ("shop/fast.pyx", "shop/large.py") for each in (told, text))


def test_work_that_is_only_staged_is_named_and_paths_may_be_one_string(project, daemon):
    project.write("shop/money.py", MONEY.replace("19", "20"))
    project.write("shop/new.py", "A = 1\n")
    project.git("add", "shop")
    project.write("shop/money.py", MONEY)
    (project.root / "shop/new.py").unlink()
    project.git("rm", "-q", "--cached", "shop/mail.py")
    staged = dict.fromkeys(("shop/mail.py", "shop/money.py", "shop/new.py"), "changed only in git's index")
    assert files(daemon.command("impact")) == staged
    reset(project)
    project.write("shop/a,b.py", "def both():\n    return 1\n")
    assert list(files(daemon.command("impact", paths=["shop/a,b.py"]))) == ["shop/a,b.py"]
    agent = daemon.client()
    for tool in ("impact", "get_brain"):
        text = agent.call(tool, paths="shop/mail.py, shop/cart.py").text
        assert "send" in text
        assert "rough" in text


def test_only_the_changed_overload_is_placed_and_another_languages_test_is_no_namesake(project, start):
    code = "class Till {\nint Mail(int a) {\nreturn a;\n}\nint Mail() {\nint b = 0;\nreturn b;\n}\n}\n"
    project.write("Till.cs", code)
    project.write("tests/test_mail.py", "def test_send():\n    assert Mail\n")
    project.write("a.go", "package a\nfunc f(a int) int { return a }\nfunc g(a, b int) {}\nfunc h(int) {}\n")
    project.commit()
    daemon = start()
    project.write("Till.cs", code.replace("b = 0", "b = 1"))
    project.write("a.go", "package a\nfunc f(x int) int { return x }\nfunc g(b, a int) {}\nfunc h(uint) {}\n")
    answer = daemon.command("impact")
    assert changed(answer) == {
        "Till.cs::Till.Mail": "changed",
        "a.go::f": "changed",
        "a.go::g": "signature",
        "a.go::h": "signature",
    }
    assert answer["tests"] == []
    text = daemon.client().call("impact").text
    assert "  changed Till.Mail L5-8\n    6- int b = 0;\n    6+ int b = 1;\n" in text
    assert "No use is left behind." in text
