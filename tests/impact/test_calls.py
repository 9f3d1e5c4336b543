import pytest

from sidecar.api.impact_values import ChangeKind
from sidecar.brains.index.read_source import SourceFile
from sidecar.impact.calls import SignatureChange
from sidecar.impact.changes import compare
from sidecar.impact.files import FilePair
from sidecar.impact.versions import Version
from sidecar.store.symbol_store import SymbolStore

# The code around a signature, by extension.
FRAMES = {"py": "{}:\n    pass\n", "ts": "{} {{\n  work()\n}}\n"}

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
]


@pytest.mark.parametrize(("extension", "old", "new", "affected", "unaffected"), CASES)
def test_a_call_needs_a_look_only_if_it_no_longer_means_the_same(tmp_path, extension, old, new, affected, unaffected):
    store = SymbolStore(tmp_path / "symbols.db")
    store.close()
    sources = (SourceFile(f"a.{extension}", FRAMES[extension].format(each).encode()) for each in (old, new))
    (change,) = compare([FilePair(*(Version(each, store) for each in sources))]).symbols
    assert change.kind is ChangeKind.SIGNATURE
    signature = SignatureChange(change)
    assert signature.is_compatible() == (not affected)
    assert [call for call in affected + unaffected if signature.affects(call.split("\n"), 1, 0)] == affected
