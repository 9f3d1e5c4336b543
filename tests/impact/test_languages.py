"""In each language `tax` is reformatted, `scale` gets a parameter, and `legacy` goes."""

JAVA = "public static int tax(int a) { return a * 2; }\npublic static int scale(int a) { return a; }\n"
JAVA_AFTER = (
    "public static int tax(\n int a\n) {\n // Twice.\n return a*2;\n}\n"
    "public static int scale(int a, int b) { return a; }\n"
)
LEGACY = "/** Old. */\npublic static int legacy(int a) { return a; }\n"

# The file before and after, and a file whose last lines but one use the three.
PROJECTS = {
    "ts/money.ts": (
        "export function tax(a: number) { return a * 2 }\nexport const scale = (a: number) => a\n"
        "export function legacy(a: number) { return a }\n",
        "export function tax(\n  a: number,\n) {\n  return a * 2;\n}\n"
        "export const scale = (a: number, b: number) => a\n",
        "ts/cart.ts",
        "import * as money from './money'\nfunction total() {\nmoney.tax(1)\nmoney.scale(1)\nmoney.legacy(1)\n}\n",
    ),
    "go/money.go": (
        "package shop\nfunc tax(a int) int { return a * 2 }\nfunc scale(a int) int { return a }\n"
        "func legacy(a int) int { return a }\n",
        "package shop\n\n// Twice.\nfunc tax(a int) int {\n\treturn a * 2\n}\nfunc scale(a, b int) int { return a }\n",
        "go/cart.go",
        "package shop\nfunc total() {\ntax(1)\nscale(1)\nlegacy(1)\n}\n",
    ),
    "rs/src/money.rs": (
        "pub fn tax(a: u8) -> u8 { a * 2 }\npub fn scale(a: u8) -> u8 { a }\npub fn legacy(a: u8) -> u8 { a }\n",
        "pub fn tax(\n    a: u8,\n) -> u8 {\n    a * 2\n}\npub fn scale(a: u8, b: u8) -> u8 { a }\n"
        "#[cfg(test)]\nmod tests {}\n",
        "rs/src/lib.rs",
        "mod money;\nfn total() {\nmoney::tax(1);\nmoney::scale(1);\nmoney::legacy(1);\n}\n",
    ),
    "java/Money.java": (
        f"package shop;\nclass Money {{\n{JAVA}{LEGACY}}}\n",
        f"package shop;\nclass Money {{\n{JAVA_AFTER}}}\n",
        "java/Cart.java",
        "package shop;\nclass Cart { void total() {\nMoney.tax(1);\nMoney.scale(1);\nMoney.legacy(1);\n}}\n",
    ),
    "cs/Money.cs": (
        f"namespace Shop;\nclass Money {{\n{JAVA}{LEGACY}}}\n",
        f"namespace Shop;\nclass Money {{\n{JAVA_AFTER}}}\n",
        "cs/Cart.cs",
        "namespace Shop;\nclass Cart { void total() {\nMoney.tax(1);\nMoney.scale(1);\nMoney.legacy(1);\n}}\n",
    ),
    "kt/Money.kt": (
        "package till\nfun tax(a: Int) = a * 2\nfun scale(a: Int) = a\nfun legacy(a: Int) = a\n",
        "package till\nfun tax(\n    a: Int,\n) =\n    a * 2\nfun scale(a: Int, b: Int) = a\n",
        "kt/Cart.kt",
        "package till\nfun total() {\ntax(1)\nscale(1)\nlegacy(1)\n}\n",
    ),
    "swift/Money.swift": (
        "func tax(_ a: Int) -> Int { a * 2 }\nfunc scale(_ a: Int) {}\nfunc legacy(_ a: Int) {}\n",
        "func tax(\n  _ a: Int\n) -> Int {\n  a * 2\n}\nfunc scale(_ a: Int, by b: Int) {}\n",
        "swift/Cart.swift",
        "import Foundation\nfunc total() {\ntax(1)\nscale(1)\nlegacy(1)\n}\n",
    ),
    "scala/Money.scala": (
        "package bank\ndef tax(a: Int) = a * 2\ndef scale(a: Int) = a\ndef legacy(a: Int) = a\n",
        "package bank\ndef tax(\n    a: Int\n) = a * 2\ndef scale(a: Int, b: Int) = a\n",
        "scala/Cart.scala",
        "package bank\ndef total() = {\ntax(1)\nscale(1)\nlegacy(1)\n}\n",
    ),
    "dart/money.dart": (
        "int tax(int a) => a * 2;\nint scale(int a) => a;\nint legacy(int a) => a;\n",
        "int tax(\n  int a,\n) =>\n    a * 2;\nint scale(int a, int b) => a;\n",
        "dart/cart.dart",
        "import 'money.dart';\nvoid total() {\ntax(1);\nscale(1);\nlegacy(1);\n}\n",
    ),
    "c/money.h": (
        "int tax(int a) { return a * 2; }\nint scale(int a) { return a; }\nint legacy(int a) { return a; }\n",
        "int\ntax(int a)\n{\n  return a*2;\n}\nint scale(int a, int b) { return a; }\n",
        "c/cart.c",
        '#include "money.h"\nvoid total(void) {\ntax(1);\nscale(1);\nlegacy(1);\n}\n',
    ),
    "rb/money.rb": (
        "module Money\ndef self.tax(a)\na * 2\nend\ndef self.scale(a)\na\nend\ndef self.legacy(a)\na\nend\nend\n",
        "module Money\n  def self.tax(a)\n    a*2\n  end\n  def self.scale(a, b)\n    a\n  end\nend\n",
        "rb/cart.rb",
        "require_relative 'money'\ndef total\nMoney.tax(1)\nMoney.scale 1\nMoney.legacy(1)\nend\n",
    ),
    "php/money.php": (
        "<?php\nfunction tax($a) { return $a * 2; }\nfunction scale($a) { return $a; }\n"
        "function legacy($a) { return $a; }\n",
        "<?php\nfunction tax($a)\n{\n    return $a*2;\n}\nfunction scale($a, $b) { return $a; }\n",
        "php/cart.php",
        "<?php\nfunction total() {\ntax(1);\nscale(1);\nlegacy(1);\n}\n",
    ),
}


def test_every_language_gives_its_changes_and_the_uses_left_behind(project, start):
    project.write("rs/Cargo.toml", '[package]\nname = "shop"\n')
    project.write("barrel/index.ts", "export { tax } from '../ts/money'\nexport const RATE = 1\n")
    project.write("barrel/user.ts", "import { tax, RATE } from '.'\n")
    for path, (before, _, user, uses) in PROJECTS.items():
        project.write(path, before)
        project.write(user, uses)
    project.commit()
    daemon = start()
    for path, (_, after, _, _) in PROJECTS.items():
        project.write(path, after)
    project.write("barrel/index.ts", "export const RATE = 1\n")
    answer = daemon.command("impact")

    changes = {path: {} for path in PROJECTS}
    for each in answer["changed"]:
        path, _, name = each["symbol"].partition("::")
        changes[path][name.rpartition(".")[2]] = each["change"]
    assert changes["rs/src/money.rs"].pop("tests") == "added"
    assert changes == {path: {"scale": "signature", "legacy": "removed"} for path in PROJECTS}
    behind = {(each["path"], each["line"]) for each in answer["users"] if each.get("left_behind") and each["certain"]}
    assert behind == {("barrel/user.ts", 1), *((user, line) for _, _, user, _ in PROJECTS.values() for line in (4, 5))}
    assert answer["tests"] == [{"path": "rs/src/money.rs", "why": "has tests of its own"}]


# A definition before and after, its user, and whether that can no longer see it.
NARROWED = [
    (".swift", "func {}() {{}}", "private func {}() {{}}", "func user() {{ {}() }}", True),
    (".swift", "func {}() {{}}", "fileprivate func {}() {{}}", "func user() {{ {}() }}", True),
    (".swift", "var {}: Int = 1", "private(set) var {}: Int = 1", "func user() {{ print({}) }}", False),
    (
        ".scala",
        "package a\ndef {}(b: Int) = 1",
        "package a\nprivate[a] def {}(b: Int) = 1",
        "package a\nval c = {}(1)",
        False,
    ),
    (".lua", "function {}() end", "local function {}() end", "print({}(), 'is used')", True),
]


def test_a_definition_that_is_hidden_leaves_other_files_uses_behind(project, start):
    for number, (extension, before, _, user, _) in enumerate(NARROWED):
        project.write(f"own{number}{extension}", before.format(f"shown{number}") + "\n")
        project.write(f"user{number}{extension}", user.format(f"shown{number}") + "\n")
    project.commit()
    daemon = start()
    for number, (extension, _, after, _, _) in enumerate(NARROWED):
        project.write(f"own{number}{extension}", after.format(f"shown{number}") + "\n")

    behind = {each["path"] for each in daemon.command("impact")["users"] if each.get("left_behind")}
    assert behind == {f"user{number}{each[0]}" for number, each in enumerate(NARROWED) if each[-1]}
