"""The registry of parsed languages, and the facts of a file in any of them. Safe to call from any thread."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from sidecar.syntax import javascript
from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.components.names import component_name
from sidecar.syntax.components.translate import translate
from sidecar.syntax.facts import Facts
from sidecar.syntax.faults import grammar_fault
from sidecar.syntax.javascript.masks import is_flow
from sidecar.syntax.language import Fault, Language
from sidecar.syntax.languages import LISTED, language_named
from sidecar.syntax.masks import parse_mended
from sidecar.syntax.notebooks import NOTEBOOK, as_python
from sidecar.syntax.parser import Source
from sidecar.syntax.resolver import extension_of, name_of
from sidecar.syntax.scripts import extension_by_name, extension_for, is_misnamed
from sidecar.syntax.symbols.apart import MeaningsApart
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.codebase import Codebase
from sidecar.syntax.symbols.matches import find_matches, query_text
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.table import SymbolTable, Uses

# Raise it whenever the same file would give different facts, so that stored facts are read again.
FACTS_VERSION = 16

_BY_EXTENSION = {extension: listed for listed in LISTED for extension in listed.extensions.split()}
_BY_EXTENSION[NOTEBOOK] = _BY_EXTENSION[".py"]

EXTENSIONS: frozenset[str] = frozenset({*_BY_EXTENSION, *COMPONENTS})


class Code(NamedTuple):
    """What a parser is given for a file: a text with the file's lines, and the extension that picks its grammar."""

    language: Language
    extension: str
    text: str

    def parse(self) -> Source:
        return self.language.grammars[self.extension].parse(self.text)


def language_of(path: str, facts: Facts | None = None) -> Language | None:
    """Only its facts can tell the language of a script that has no extension."""
    if extension := extension_by_name(path):
        return _language_for(extension)
    return language_named(facts.language) if facts else None


@lru_cache(maxsize=256)
def _language_for(extension: str) -> Language | None:
    return _BY_EXTENSION[extension].language if extension in _BY_EXTENSION else COMPONENTS.get(extension)


def code_of(path: str, text: str) -> Code | None:
    """None in an unknown language. A notebook's `text` is that of its code cells."""
    extension = extension_for(path, text)
    if is_misnamed(path, text):
        return None
    if extension in COMPONENTS:
        return Code(COMPONENTS[extension], *translate(path, text))
    language = _language_for(extension)
    if language is javascript.JAVASCRIPT and is_flow(text):
        return Code(javascript.FLOW, ".tsx", text)
    if language and extension == NOTEBOOK:
        return Code(language, ".py", as_python(text))
    return Code(language, extension, text) if language else None


def searchable_text(path: str, text: str) -> str:
    """It has every name that the file defines or uses. A component does not spell its own, nor `<price-tag>`'s."""
    return f"{text}\n{translate(path, text)[1]}" if extension_of(path) in COMPONENTS else text


def name_key(path: str) -> str:
    """All of a file's name that bears on what is read from its bytes. A cache by content adds it to its key."""
    extension = extension_by_name(path)
    return f"{extension}:{component_name(path)}" if extension in COMPONENTS else extension


def read_facts(path: str, text: str) -> Facts:
    """The file's facts. With a syntax error they are what could be parsed; in an unknown language they are empty."""
    code = code_of(path, text)
    if code is None:
        return Facts()

    language, source = code.language, _parse(code)
    facts = language.extract(source, name_of(path))
    fault = None if source.error_line() is None and not language.outline else _fault(code, source)
    return replace(facts, language=facts.language or language.name, error_line=fault.line if fault else None)


@lru_cache(maxsize=4096)
def symbol_rules_of(path: str) -> SymbolRules:
    """Those of a script with no extension take `symbol_rules_for`, and what its table was read as."""
    return symbol_rules_for(extension_by_name(path))


def meanings_in(codebase: Codebase) -> Meanings:
    def rules_of(path: str) -> SymbolRules:
        rules = symbol_rules_of(path)
        return rules if rules.family or extension_of(path) else symbol_rules_for(codebase.table(path).read_as)

    if groups := codebase.groups():
        return MeaningsApart(codebase, rules_of, groups)
    return Meanings(codebase, rules_of)


def symbol_rules_for(extension: str) -> SymbolRules:
    language = _language_for(extension)
    return language.symbols if language and language.symbols else SymbolRules()


def read_symbols(path: str, text: str) -> tuple[SymbolTable, Uses]:
    """Every definition in the file and every use, as far as it parses. In an unknown language there are none."""
    code = code_of(path, text)
    if code is None or code.language.symbols is None:
        return SymbolTable(), Uses()

    language, rules = code.language, code.language.symbols
    whole = language.whole and language.whole(language.grammars[code.extension], code.text)
    source = rules.prepare(whole or _parse(code))
    query = query_text(*rules.query_files(code.extension))
    table, uses = TableBuilder(source, rules, find_matches(source, query, rules)).build()
    return replace(table, read_as=code.extension), uses


def syntax_fault(path: str, text: str) -> Fault | None:
    """None if the text parses or its language is unknown."""
    code = code_of(path, text)
    return _fault(code, _parse(code)) if code else None


def syntax_error(path: str, text: str) -> str | None:
    """A phrase such as "an unclosed { on line 3", only if the text is surely broken."""
    fault = syntax_fault(path, text)
    return str(fault) if fault and fault.is_sure else None


def _parse(code: Code) -> Source:
    language, text, grammar = code.language, code.text, code.language.grammars[code.extension]
    if language.outline:
        source = replace(grammar.parse(language.outline(text)), written=text)
        return language.recover(source) if language.recover else source
    return parse_mended(grammar, text, language.mend)


def _fault(code: Code, source: Source) -> Fault | None:
    return code.language.judge(code.text, source) if code.language.judge else grammar_fault(source)
