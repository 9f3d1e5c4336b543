"""A case is some files, then a section `-- uses of PATH::NAME --` or `-- outline of PATH --` for each question.

A use reads `path:line kind`, with `?` after a possible one.
"""

import pytest

from sidecar.syntax.registry import meanings_in, read_symbols
from sidecar.syntax.symbols.references import find_references, overrides, subtypes
from sidecar.syntax.symbols.table import SymbolTable
from sidecar.syntax.symbols.values import Symbol
from sidecar.syntax.text_codebase import TextCodebase

QUESTIONS = ("uses of ", "outline of ")


def files_in(case):
    return {name: text for name, text in case if not name.startswith(QUESTIONS)}


def answer(meanings, question):
    subject = question.partition(" of ")[2]
    if question.startswith("outline"):
        definitions = meanings.codebase.table(subject).definitions
        return "".join(f"{each.start}-{each.end} {each.kind} {each.name}: {each.signature}\n" for each in definitions)
    symbol = Symbol(*subject.split("::", 1))
    assert meanings.definitions(symbol), f"{symbol} is not defined"
    lines = [
        f"{use.path}:{use.line} {use.kind}{'' if use.certain else '?'}" for use in find_references(meanings, symbol)
    ]
    lines += [f"subtype {each}" for each in subtypes(meanings, symbol)]
    lines += [f"override {each}" for each in overrides(meanings, symbol)]
    return "".join(f"{line}\n" for line in lines)


def test_each_question_gets_the_answer_beside_it(references_case):
    codebase = TextCodebase(files_in(references_case))
    expected = {name: text for name, text in references_case if name.startswith(QUESTIONS)}
    assert expected
    assert {question: answer(meanings_in(codebase), question) for question in expected} == expected


@pytest.mark.slow
def test_answers_do_not_depend_on_earlier_questions(references_case):
    meanings = meanings_in(TextCodebase(files_in(references_case)))
    expected = {name: text for name, text in reversed(references_case) if name.startswith(QUESTIONS)}
    assert {question: answer(meanings, question) for question in expected} == expected


def test_a_table_survives_being_stored(references_case):
    for path, text in files_in(references_case).items():
        stored = read_symbols(path, text)[0].to_text()
        assert SymbolTable.from_text(stored).to_text() == stored


@pytest.mark.slow
def test_every_cut_of_a_source_gives_a_table(references_case):
    for path, text in files_in(references_case).items():
        for end in range(0, len(text), 37):
            lines = text.count("\n", 0, end) + 1
            assert all(1 <= each.start <= each.end <= lines for each in read_symbols(path, text[:end])[0].definitions)


def test_heirs_and_overrides_are_the_same_where_very_many_files_share_the_names():
    files = {
        "shop/base.py": "class Command:\n    def __init__(self): ...\n    def run(self): ...\n",
        "shop/names.py": "from shop.base import Command as Order\n",
        "shop/pay.py": "from shop import names\nclass Pay(names.Order):\n    def __init__(self): super().__init__()\n",
        "shop/tip.py": "from shop.pay import Pay\nclass Command(Pay):\n    def run(self): ...\n",
    }
    stranger = "class Command(made()):\n    def __init__(self): super().__init__()\n    def run(self): ...\n"
    crowded = files | {f"other/m{number}.py": stranger for number in range(70)}
    for texts in (files, crowded):
        meanings = meanings_in(TextCodebase(texts))
        assert list(map(str, subtypes(meanings, Symbol("shop/base.py", "Command")))) == [
            "shop/pay.py::Pay",
            "shop/tip.py::Command",
        ]
        assert overrides(meanings, Symbol("shop/base.py", "Command.run")) == [Symbol("shop/tip.py", "Command.run")]
        uses = find_references(meanings, Symbol("shop/base.py", "Command.__init__"))
        assert [(use.path, use.line) for use in uses if use.certain] == [("shop/pay.py", 3)]
