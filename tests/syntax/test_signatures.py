"""Each language's facts carry the heads of its definitions."""

import pytest

from sidecar.syntax.registry import read_facts
from sidecar.syntax.signature import without_value

CASES = {
    "a.py": (
        "LIMIT = 3\n@cached\nclass Cart(Base):\n    async def add(\n        self,  # me\n        n: int = 1,\n"
        "    ) -> None:\n        pass\n",
        ["LIMIT = 3", "class Cart(Base)", "async def add(self, n: int = 1) -> None"],
    ),
    "a.ts": (
        "export const add = (a: number): number => { return a }\nexport class Cart<T> extends Base {\n"
        "  @log total(n = 1): T { return n }\n}\n",
        ["const add = (a: number): number", "class Cart<T> extends Base", "total(n = 1): T"],
    ),
    "a.js": (
        "function Cart(a) { }\nCart.prototype.add = function (item) { return item }\n",
        ["function Cart(a)", "Cart.prototype.add = function (item)"],
    ),
    "a.go": (
        "package a\ntype Cart struct {\n  n int\n}\nfunc (c *Cart) Add(n int) error { return nil }\n",
        ["Cart struct", "func (c *Cart) Add(n int) error"],
    ),
    "a.rs": (
        "#[derive(Debug)]\npub struct Cart { n: u8 }\nimpl Cart {\n"
        "  pub fn add(&mut self, n: u8) -> u8 { n }\n}\nmacro_rules! m { () => {} }\n",
        ["pub struct Cart", "pub fn add(&mut self, n: u8) -> u8", "macro_rules! m"],
    ),
    "A.java": (
        "public class A extends B {\n  @Override\n  public int add(int n) throws E { return n; }\n}\n",
        ["public class A extends B", "public int add(int n) throws E"],
    ),
    "a.kt": (
        "class Cart(val n: Int) : Base() {\n  fun add(n: Int = 1): Int { return n }\n  fun two() = 2\n}\n",
        ["class Cart(val n: Int) : Base()", "fun add(n: Int = 1): Int", "fun two()"],
    ),
    "a.cs": (
        "public class Cart : Base {\n  [Pure] public int Add(int n) => n;\n  public int Size { get; set; }\n}\n",
        ["public class Cart : Base", "public int Add(int n)", "public int Size"],
    ),
    "a.cpp": (
        "template <class T> T add(T a, int b = 2) { return a; }\nclass Cart : public Base {\n public:\n"
        "  int total() const;\n};\n",
        ["template <class T> T add(T a, int b = 2)", "class Cart : public Base", "int total() const"],
    ),
    "a.rb": (
        "class Cart < Base\n  def add(n = 1)\n    n\n  end\n  def empty(a)\n  end\nend\n",
        ["class Cart < Base", "def add(n = 1)", "def empty(a)"],
    ),
    "a.php": (
        "<?php\nfinal class Cart {\n  public function add(int $n = 1): int { return $n; }\n}\n",
        ["final class Cart", "public function add(int $n = 1): int"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_symbol_has_its_signature(name):
    text, expected = CASES[name]
    symbols = read_facts(name, text).symbols
    assert [each.signature for symbol in symbols for each in (symbol, *symbol.members)] == expected


@pytest.mark.parametrize(
    ("signature", "kind", "expected"),
    [
        ("const KEY: string = 'a'", "constant", "const KEY: string"),
        ('KEY("a")', "constant", "KEY"),
        ("static int KEY{5}", "field", "static int KEY"),
        ("other = KEY = 5", "variable", "KEY"),
        ("#define KEY 5", "macro", "#define KEY"),
        ("#define KEY(a, b) (a + 5)", "macro", "#define KEY(a, b)"),
        ("val KEY by lazy { 5 }", "property", "val KEY"),
        ("def KEY(self, a=5)", "method", "def KEY(self, a=5)"),
    ],
)
def test_a_value_can_be_left_out(signature, kind, expected):
    assert without_value(signature, "KEY", kind) == expected
