"""Chains and nesting that go deeper than the interpreter's stack lose no use."""

import pytest

from sidecar.syntax.registry import meanings_in, read_symbols
from sidecar.syntax.symbols.references import find_references
from sidecar.syntax.symbols.values import Symbol
from sidecar.syntax.text_codebase import TextCodebase

DEPTH = 400
GO = "package a\ntype S struct{}\nfunc (S) m() S { return S{} }\n"
RUST = "struct S; impl S { fn m(&self) -> S { S } }\n"
SOURCES = {
    "chain.go": GO + "func f(v S) { v" + ".m()" * DEPTH + " }",
    "nest.go": GO + "func f(v S) {" + "if v := v.m(); ok {" * DEPTH + "}" * DEPTH + "}",
    "chain.rs": RUST + "fn f(v: S) { v" + ".m()" * DEPTH + "; }",
    "nest.rs": RUST + "fn f(v: S) {" + "{ let v = v.m();" * DEPTH + "}" * DEPTH + "}",
    "macro.rs": RUST + "fn f(v: S) {" + "a!(v.m(), " * DEPTH + ")" * DEPTH + "; }",
}


@pytest.mark.parametrize("path", SOURCES)
def test_every_call_is_found(path):
    found = find_references(meanings_in(TextCodebase({path: SOURCES[path]})), Symbol(path, "S.m"))
    assert len(found) == DEPTH
    assert found[0].certain


def test_a_rust_attribute_whose_value_is_only_brackets_is_read():
    table, _ = read_symbols("a.rs", "#[debug_handler(state = (), state = ())]\nasync fn handler() {}\n")
    assert list(table.by_name) == ["handler"]
