import pytest

from sidecar.api.impact_values import ChangeKind
from sidecar.brains.index.read_source import SourceFile
from sidecar.impact.calls import SignatureChange
from sidecar.impact.changes import compare
from sidecar.impact.files import FilePair
from sidecar.impact.versions import Version
from sidecar.store.symbol_store import SymbolStore

# The code around a signature, by extension.
FRAMES = dict.fromkeys(("ts", "rs", "kt", "c"), "{} {{\n  work();\n}}\n")
FRAMES |= dict.fromkeys(("java", "cs"), "class A {{\n  {} {{\n    work();\n  }}\n}}\n")
FRAMES |= {
    "py": "{}:\n    pass\n",
    "lua": "{}\n  work()\nend\n",
    "ex": "defmodule A do\n  {} do\n    work()\n  end\nend\n",
    "zig": "{} {{}}\n",
    "rb": "{}\n  work\nend\n",
    "go": "package a\n\n{} {{\n}}\n",
    "php": "<?php\n{} {{\n}}\n",
}

# The extension, the old and new signatures, the calls that need a look, and some that do not.
CASES = [
    ("py", "def f(a)", "def f(a, b=1, *, c=2)", [], ["f(1)"]),
    ("py", "def f(a)", "def f(a: int, *rest, **more) -> int", [], ["f(a=1)"]),
    ("py", "def f(a: int)", "def f(a: int | None = None)", [], ["f(1)"]),
    ("py", "def f(a)", "def f(a, b)", ["f(1)", "f((1, 2))", "f('a, b')", "f(*x)"], ["f(1, 2)", "f(1,\n b=2)"]),
    ("py", "def f(a, b=1)", "def f(a)", ["f(1, 2)", "f(1, b=2)"], ["f(1)", "f(a == 1)"]),
    ("py", "def f(a, b)", "def f(a, c)", ["f(1, b=2)"], ["f(1, 2)", "f(1, c=2)"]),
    ("py", "def f(a, b)", "def f(b, a)", ["f(1, 2)"], ["f(a=1, b=2)"]),
    ("py", "def f(a, b=1)", "def f(a, c=0, b=1)", ["f(1, 2)"], ["f(1, b=2)"]),
    ("py", "def f(a, b=1)", "def f(a, *, b=1)", ["f(1, 2)"], ["f(1, b=2)"]),
    ("py", "def f(a, **more)", "def f(a)", ["f(1, b=2)"], ["f(1)"]),
    ("py", "def f(a: int, b: str = ',')", "def f(a: int, b: bytes = b',')", ["f(1, ';')"], ["f(1)"]),
    ("py", "def f() -> int", "def f() -> str", ["f()"], []),
    ("py", "def f()", "async def f()", ["f()"], []),
    ("py", "class f(Base)", "class f(Base, Mixin)", [], ["f()"]),
    ("ts", "function f(a: number)", "export function f(b: number, c?: Map<string, number>)", [], ["f(1)"]),
    ("ts", "function f<T>(a: T)", "function f<T>(a: T, b: (x: T) => void)", ["f<A>(1)"], ["f(1, (x) => {x, 1})"]),
    ("ts", "const f = (a: number) =>", "const f = (a: number, b: number) =>", ["f(1)"], ["f(1, 2)"]),
    ("ts", "function f({ a }: Options)", "function f({ a, b = 1 }: Options)", [], ["f({a: 1})"]),
    ("go", "func f(a, b int)", "func f(x int, y int, more ...Option)", [], ["f(1, 2)"]),
    ("go", "func (c *C) f(a int)", "func (k C) f(ctx Context, a int)", ["f(1)"], ["f(ctx, 1)"]),
    ("go", "func f() int", "func f() (int, error)", ["f()"], []),
    ("rs", "fn f<'a>(a: &'a str, b: u8)", "pub(crate) fn f<'a>(mut x: &'a str, b: u8)", [], ["f(a, 1)"]),
    ("rs", "fn f(a: Stream, b: &str)", "fn f<'a>(a: Stream<'_>, b: &'a str)", [], ["f(a, b)"]),
    ("rs", "fn f(a: u8)", "fn f(a: u8, b: Map<u8, u8>)", ["f(1)"], ["f(1, b)"]),
    ("java", "void f(int a)", "public void f(final int b, String... more)", [], ["f(1)"]),
    ("java", "void f(int a)", "void f(List<String> a)", ["f(1)"], []),
    ("kt", "fun f(a: Int)", "fun f(a: Int, then: () -> Unit)", ["f(1)"], ["f(1) { work() }"]),
    ("cs", "void f(int a)", "void f(int a, bool b = false)", [], ["f(a: 1)"]),
    ("c", "int f(void)", "int f(char *a)", ["f()"], ["f(a)"]),
    ("lua", "function M:f(a)", "function M:f(a, b)", ["m:f(1)", "M.f(m, 1)"], ["m:f(1, 2)", "M.f(m, 1, 2)"]),
    ("ex", "def f(%A{} = a)", "def f(%A{} = a, b \\\\ [])", [], ["f(a)", "a |> A.f()"]),
    ("ex", "def f(a)", "def f(a, b)", ["f(a)", "a |> f()", "f(b: 1, c: 2)"], ["a |> f(1)", "f(a, b: 1, c: 2)"]),
    ("ex", "def f(a)", "def f(a, b)", ["case f(a) do\n"], ["x = f(a) do\n"]),
    ("zig", "fn f(a: *Self) void", "fn f(a: *Self, b: u8) void", ["a.f()", "A.f(a)"], ["a.f(1)", "A.f(a, 1)"]),
    ("zig", "fn f(a: u8) void", "fn f(a: u8, b: u8) void", ["lib.f(1)"], ["lib.f(1, 2)"]),
    ("rb", "def f(a)", "def f(a, b: 1, &block)", [], ["f(1)"]),
    ("rb", "def f(a)", "def f(a, b:)", ["f(1)"], ["f(1, b: 2)"]),
    ("php", "function f($a)", "function f(int $a, $b = [1, 2])", [], ["f(1)"]),
]


@pytest.mark.parametrize(("extension", "old", "new", "affected", "unaffected"), CASES)
def test_a_call_needs_a_look_only_if_it_no_longer_means_the_same(tmp_path, extension, old, new, affected, unaffected):
    store = SymbolStore(tmp_path / "symbols.db")
    store.close()
    sources = (SourceFile(f"a.{extension}", FRAMES[extension].format(each).encode()) for each in (old, new))
    (change,) = compare([FilePair(*(Version(each, store) for each in sources))]).symbols
    assert change.kind is ChangeKind.SIGNATURE
    signature = SignatureChange.of(change)
    assert signature.is_compatible == (not affected)
    calls = affected + unaffected
    assert [call for call in calls if signature.affects(call.split("\n"), 1, call.index("f"))] == affected
