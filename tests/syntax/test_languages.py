import re
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import TypeAdapter

from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.doc_comments import summary
from sidecar.syntax.facts import Facts
from sidecar.syntax.languages import LISTED, language_named
from sidecar.syntax.parser import Grammar
from sidecar.syntax.registry import EXTENSIONS, read_facts, syntax_error, syntax_fault
from sidecar.syntax.shape import read_shape


def describe(facts):
    """A line for each fact. `+` marks what is exported."""
    heads = {"doc": facts.doc, "package": facts.package, "error": facts.error_line, "uses": " ".join(facts.uses)}
    lines = [f"{name}: {value}" for name, value in heads.items() if value]
    for symbol in facts.symbols:
        for indent, entry in [("", symbol), *(("    ", member) for member in symbol.members)]:
            mark = "+" if entry.exported else "-"
            lines.append(f"{indent}{mark} {entry.kind} {entry.name} L{entry.start}-{entry.end} {entry.doc}")
    lines += [f"import {entry.module} {' '.join(entry.names)}" for entry in facts.imports]
    lines += [f"module {entry.module} {' '.join(entry.names)}" for entry in facts.modules]
    return "".join(line.rstrip() + "\n" for line in lines)


def test_a_source_gives_the_facts_beside_it(facts_case):
    for (path, text), (_, expected) in zip(facts_case[::2], facts_case[1::2], strict=True):
        assert describe(read_facts(path, text)) == expected


def test_facts_survive_json(facts_case):
    adapter = TypeAdapter(Facts)
    facts = read_facts(*facts_case[0])
    assert adapter.validate_json(adapter.dump_json(facts)) == facts


def test_threads_get_the_same_answers(facts_case):
    def read(_):
        return [(read_facts(path, text), read_shape(path, text)) for path, text in facts_case[::2]]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(8))) == [read(0)] * 8


def test_every_cut_of_a_source_can_be_read(facts_case):
    for path, text in facts_case[::2]:
        for end in range(0, len(text), 23):
            lines = text.count("\n", 0, end) + 1
            assert all(1 <= s.start <= s.end <= lines for s in read_facts(path, text[:end]).symbols)


def test_an_unknown_language_has_no_facts_and_no_errors():
    assert read_facts("page.erb", "<template>") == Facts()
    assert syntax_error("page.erb", "<template") is None


def test_line_ends_do_not_change_the_facts(facts_case):
    for path, text in facts_case[::2]:
        assert read_facts(path, text.replace("\n", "\r\n")) == read_facts(path, text)


@pytest.mark.parametrize(("text", "language"), [("int f(); // a::b", "c"), ("class A {};", "cpp"), ("a::b c;", "cpp")])
def test_a_header_is_cpp_if_its_code_is(text, language):
    assert read_facts("a.h", text).language == language


def test_an_extension_may_be_upper_case():
    assert read_facts("OLD.PY", "def f(): ...").symbols[0].name == "f"


@pytest.mark.parametrize("extension", sorted(EXTENSIONS - COMPONENTS.keys()))
def test_an_empty_file_has_a_language_and_nothing_else(extension):
    facts = read_facts("a" + extension, "")
    assert facts == Facts(language=facts.language) != Facts()


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.py", "x = 1\nprint 'old'\n", 2),
        ("a.py", "def f():\nreturn f'{x}'\n", 2),
        ("a.py", "f(a=1, 2)\n", 1),
        ("a.py", "x = 1\ny = '\0'\n", 2),
        ("a.js", "let a = 1;\nlet = = 2;\n", 2),
        ("a.ts", "class A {\n  f(): void {}\n  g( {}\n}\n", 3),
        ("a.go", "package a\nfunc f() { x := }\n", 2),
        ("a.rs", "fn a() {}\nfn b() { let x = ; }\n", 2),
        ("A.java", "class A {\n  int a = 1\n}\n", 2),
        ("a.c", "int a;\nint f(void) {\n  if (a) {\n}\n", 2),
        ("a.c", "int f(void) {\n  int a = 1\n  return a;\n}\n", 2),
        ("a.c", "int a;\n/* cut short", 2),
        ("a.h", "int a;\n```\n", 2),
        ("a.cpp", "int a;\nint b = ;\n", 2),
        ("a.cpp", 'int a;\nauto b = "open;\n', 2),
        ("a.cpp", "int a;\nint b = a +\n", 2),
        ("A.cs", "class A {\n  int a = 1\n}\n", 2),
        ("a.rb", "a = 1\nb = )\n", 2),
        ("a.php", "<?php\n$a = ;\n", 2),
        ("a.kt", "val a = 1\nfun f() { g(1 }\n", 2),
        ("a.kt", 'val a = 1\nval b = "${a\n', 2),
        ("a.js", "let a = 1\nlet b = 'open\n", 2),
        ("a.js", "let a = 1\nlet b = a +\n", 2),
        ("a.js", "let a = 1\n/* cut short\n", 2),
        ("a.ts", "I cannot write that file.\n", 1),
        ("a.rb", "class A\n  def f\nend\n", 1),
        ("a.rs", "fn f() {\n  let a = 1\n  g(a);\n}\n", 2),
    ],
)
def test_a_syntax_error_names_its_line(path, text, line):
    assert syntax_error(path, text).endswith(f" on line {line}")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "type Pair[T] = tuple[T, T]\n"),
        ("a.py", "def first[T](items: list[T]) -> T: ...\n"),
        ("a.py", "class Box[T = int]: ...\n"),
        ("a.py", 'x = f"{row["name"]}"\n'),
        ("a.py", "def f():\n    (a.\nb)\n"),
        ("a.ts", "interface Box<in out T> { value: T }\nexport type * from './b'\n"),
        ("a.js", "import a from './a.json' assert { type: 'json' }\nexport { b } from './b' with { type: 'json' }"),
        ("a.ts", "const a = await original<typeof import('./a')>()\ntype B = import('./b').Item[]\n"),
        ("a.tsx", "const Box = styled.div<{ wide: boolean; size?: number }>`margin: 0;`"),
        ("a.tsx", "const a = <T,>(x: T) => <b>{x}</b>"),
        ("a.go", "package a\ntype T struct{}"),
        ("a.c", "int f(void) {\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\n"),
        ("a.c", "#error don't\n#define BEGIN {\nint f(a) int a; { return va_arg(b, char *); }\n"),
        ("a.c", "#define A \\\r\n  {\r\nint a;\r\n"),
        ("A.cs", "class A { unsafe void F() {\n*((int*)a) = 1; b?.C = 2; return *((int*)a); } }"),
        ("A.cs", "static class A { extension(string text) { public int Size => 1; } }"),
        ("a.php", "<?php $a = clone($a, ['b' => A::{$b}]);"),
        ("a.kt", 'class A { val open = $$"${" }'),
        ("a.tsx", '<a href="?a=1&b=2"><li>Fish & Chips</li>R&D</a>'),
        ("a.jsx", "<li>Fish & Chips</li>"),
        ("a.js", "const f = () => {}\n[1].forEach(f)\nexport { f as null }\nimport defer * as b from 'b'\n"),
        ("a.js", "// @flow\ntype A = {+a?: ?number, ...B, on: ?(string) => void, ...};\nopaque type C = Id => void;"),
        ("a.js", "/* @flow */\nexport default component Card(title: string) { return <b>{(title: any)}</b>; }"),
        ("a.d.ts", "export default function (a: string): {\n  b: import('./b').B<string>;\n};\n"),
        ("a.ts", "interface A {\n  abstract: [symbol: string]\n  in?: `\\``\n  f(using: B): void\n}\n"),
        ("a.go", "package a\nconst (A = 1; B = 2)\nconst (C = iota)\nvar p, q = new(42), new(f(1))\n"),
        ("a.rs", 'unsafe extern "C" { pub safe fn a(); }\nstruct B where C: D;\nfn f() { str![1]; m!($ ~); }'),
        ("A.java", "import module java.base;\nclass A extends B { A(int a) { check(a); super(a); } }"),
        ("A.java", "class A { void f(B @C ... b) { switch (b) { case D _, E _ -> {} case F.G(int h) -> {} } } }"),
        ("A.cs", "class A { void F(bool async) { G(async: async); int[] a = async ? [1] : [.. b]; } }"),
        ("a.php", "<?php class A { function __construct(public private(set) int $a) { (void) f(); } }"),
        ("A.cs", 'class A { string B = $@"""{C}""" + $@" ""{D}"""; }'),
        ("a.sh", "f() {(\n  g <<EOF 2>&1 | h\nEOF\n)}\n"),
        ("a.swift", "func f(g: @escaping (_: Int) -> Void) { h([~A.self]) }\nprotocol P {\n associatedtype A: B, C\n}"),
        ("a.dart", "class Point(final int x);\nclass const Size(int y) {}\n"),
        ("a.zig", 'fn f() void {\n    asm volatile ("a"\n        :\n        :\n        : .{ .memory = true });\n}'),
        ("a.ts", "type A<\n  in B, // c\n  in out D,\n> = { e: ({ f: { g } }: H) => Array<typeof undefined> }"),
        ("A.cs", "class A { unsafe float F() { *p++ = (byte)1; *(k + i) |= 2; return (float)*(double*)&v; } }"),
        ("a.sh", "exec 0<> /dev/console\necho $((0x${a})) /*\n"),
        ("a.rs", "type Sign = Range<-1, 1>;"),
        ("a.sh", "#!/usr/bin/env php\n<?php echo f(1);\n"),
        ("a.swift", "func f() {\n  Button {\n    g()\n  }\n  label: {\n    h()\n  }\n}"),
        ("a.rb", "def a = puts 'b'\nc = d\n  && e\nf :☠, :g\n"),
        ("a.py", "lazy import a\nclass B[\n    T = int,\n]: ...\nc = [*d for d in e]\n"),
    ],
)
def test_valid_syntax_that_one_parser_rejects_is_no_error(path, text):
    assert syntax_error(path, text) is None
    assert read_facts(path, text).error_line is None


def test_a_declaration_that_the_grammar_cannot_read_costs_no_other():
    text = 'FLAG(int, d, 201, "");\nFLAG(std::string, e, "f", "");\nnamespace {\nnamespace d = e::f;\n'
    text += "class Cart : public g::H {\n protected:\n static void Add() {\n }\n};\n}\n"
    assert [(each.name, each.start, each.end) for each in read_facts("a.cc", text).symbols] == [("Cart", 5, 9)]


def test_a_class_does_not_run_on_into_its_namesake_in_the_next_namespace():
    text = "namespace a {\nstruct Cart {\n};\n}\nnamespace b {\nstruct Cart {};\n}\n"
    assert [(each.start, each.end) for each in read_facts("a.hpp", text).symbols] == [(2, 3)]


def test_masked_syntax_keeps_its_signature_and_its_import():
    facts = read_facts("a.ts", "export interface Box<in out T> { a: import('./b').B<T> }\n")
    assert "Box<in out T>" in facts.symbols[0].signature
    assert [each.module for each in facts.imports] == ["./b"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.sh", "ls ${(k)a} /*\n"),
        ("a.js", "const a = b |> f(%)\n"),
        ("a.rs", "pub macro a($b:expr) { ')' }\n"),
        ("a.go", "package a\nenum B {}\n"),
    ],
)
def test_syntax_that_may_be_new_is_not_called_broken(path, text):
    assert not syntax_fault(path, text).is_sure
    assert syntax_error(path, text) is None


def test_dubious_python_raises_no_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert syntax_error("a.py", "x = '\\d'\ny = 1if x else 2\n") is None
    assert caught == []


@pytest.mark.slow
@pytest.mark.parametrize("extension", [".py", ".js", ".ts", ".go", ".rs", ".java", ".cpp", ".cs", ".rb", ".php", ".kt"])
@pytest.mark.parametrize("parts", [("(", "1", ")"), ("class A { mod a { ", "", "}}"), ("a + ", "a", "")])
def test_deep_nesting_is_read_without_recursion(extension, parts):
    depth = sys.getrecursionlimit() + 100
    text = "<?php " * (extension == ".php") + parts[0] * depth + parts[1] + parts[2] * depth
    assert read_facts("a" + extension, text).language
    assert read_shape("a" + extension, text).units


def test_a_large_tree_still_has_its_text_once_the_deadline_of_its_parse_is_past(monkeypatch):
    source = Grammar("tree_sitter_python").parse("value = 1\n" * 5000 + "last = 2\n")
    later = time.thread_time() + 1000
    monkeypatch.setattr(time, "thread_time", lambda: later)
    assert len(source.captures('((identifier) @name (#eq? @name "last"))')["name"]) == 1


def test_a_parse_stops_at_its_deadline_and_the_parser_goes_on_working():
    grammar = Grammar("tree_sitter_python")
    text = "value = 1\n" * 5000
    stopped = grammar.parse(text, seconds=0)
    assert not stopped.complete
    assert stopped.error_line() is not None
    assert grammar.parse(text).root.child_count == 5000


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Adds two\nnumbers. Then more.", "Adds two numbers."),
        ("Takes a unit, e.g. Metres. More.", "Takes a unit, e.g. Metres."),
        ("Title\n=====\n\nBody.", "Title"),
        ("Gives a {@link Cart} or <code>null</code>\n@param id which", "Gives a Cart or null"),
        ("See [`Cart`](crate::Cart) first.", "See `Cart` first."),
        ("eslint-disable no-console\nPrints.", "Prints."),
        ("Copyright 2020 Someone", ""),
        ("Checks a driving licence.", "Checks a driving licence."),
        ("word " * 40, "word " * 18 + "word…"),
    ],
)
def test_a_doc_is_one_short_sentence(text, expected):
    assert summary(text) == expected


@pytest.mark.slow
def test_each_language_is_listed_with_its_own_extensions_and_loaded_only_when_met():
    for each in LISTED:
        assert set(each.extensions.split()) == set(each.language.grammars)
        assert language_named(each.language.name).name == each.language.name
    code = "import sys, sidecar.daemon.wiring; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not [name for name in loaded if re.match(r"tree_sitter_|sidecar\.syntax\.(c|go|swift|described)\b", name)]


def test_a_last_arm_that_falls_through_and_clobbers_on_one_line_are_valid():
    assert read_facts("a.sh", "case $a in\n x) f ;;&\n y) g ;&\nesac\n").error_line is None
    assert read_facts("a.zig", 'fn f() void {\n asm volatile ("" ::: .{ .memory = true });\n}\n').error_line is None
