import pytest

from sidecar.syntax.registry import code_of, read_facts


@pytest.mark.parametrize(
    "text",
    [
        "func f() { promise.succeed(()) }",
        'class A {\n#if os(Linux)\nlet a = 1\n#else\n#error("No.")\n#endif\n}',
        "func f() { nonisolated(unsafe) var x = 1 }",
        "func f() async { for try await line in try file.lines { g(line) } }",
        "func f() { switch a {\ncase .success():\ng()\n} }",
        "func f() { g(action: /Action.child) }",
        "protocol P { var _$id: Int { get } }",
        "extension A {\ninit()\nwhere\nB == C,\nD == E\n{\n}\n}",
    ],
)
def test_valid_swift_that_the_grammar_rejects_is_read_in_full(text):
    text += "\nfunc last() {}\n"
    assert code_of("a.swift", text).parse().error_line() is not None
    facts = read_facts("a.swift", text)
    assert (facts.error_line, facts.symbols[-1].name) == (None, "last")
