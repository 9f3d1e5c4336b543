"""The registry of parsed languages, and the facts of a file in any of them. Safe to call from any thread."""

from dataclasses import replace
from functools import lru_cache

from sidecar.syntax import c, csharp, go, java, javascript, kotlin, php, python, ruby, rust
from sidecar.syntax.facts import Facts
from sidecar.syntax.language import Fault, Language
from sidecar.syntax.parser import Source
from sidecar.syntax.resolver import extension_of, name_of
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import find_matches, query_text
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.table import SymbolTable, Uses

# Raise it whenever the same file would give different facts, so that stored facts are read again.
FACTS_VERSION = 8

LANGUAGES: tuple[Language, ...] = (
    python.PYTHON,
    javascript.JAVASCRIPT,
    javascript.TYPESCRIPT,
    go.GO,
    rust.RUST,
    java.JAVA,
    kotlin.KOTLIN,
    c.C,
    c.HEADER,
    c.CPP,
    csharp.CSHARP,
    ruby.RUBY,
    php.PHP,
)

_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.grammars}

EXTENSIONS: frozenset[str] = frozenset(_BY_EXTENSION)


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(extension_of(path))


def read_facts(path: str, text: str) -> Facts:
    """The file's facts. With a syntax error they are what could be parsed; in an unknown language they are empty."""
    language = language_of(path)
    if language is None:
        return Facts()

    source = _parse(language, path, text)
    facts = language.extract(source, name_of(path))
    fault = None if source.error_line() is None and not language.outline else _fault(language, text, source)
    return replace(facts, language=facts.language or language.name, error_line=fault.line if fault else None)


@lru_cache(maxsize=4096)
def symbol_rules_of(path: str) -> SymbolRules:
    language = language_of(path)
    return language.symbols if language and language.symbols else SymbolRules()


def read_symbols(path: str, text: str) -> tuple[SymbolTable, Uses]:
    """Every definition in the file and every use, as far as it parses. In an unknown language there are none."""
    language = language_of(path)
    if language is None or language.symbols is None:
        return SymbolTable(), Uses()

    whole = language.whole and language.whole(language.grammars[extension_of(path)], text)
    source = language.symbols.prepare(whole or _parse(language, path, text))
    query = query_text(*language.symbols.query_files(extension_of(path)))
    return TableBuilder(source, language.symbols, find_matches(source, query, language.symbols)).build()


def syntax_error(path: str, text: str) -> str | None:
    """A phrase such as "invalid syntax on line 3", or None if the text parses or its language is unknown."""
    language = language_of(path)
    if language is None:
        return None

    fault = _fault(language, text, _parse(language, path, text))
    return f"{fault.message} on line {fault.line}" if fault else None


def _parse(language: Language, path: str, text: str) -> Source:
    grammar = language.grammars[extension_of(path)]
    if language.outline:
        return replace(grammar.parse(language.outline(text)), written=text)
    source = grammar.parse(text)
    mended = language.mend(text) if language.mend and source.root.has_error else text
    return source if mended == text else grammar.parse(mended)


def _fault(language: Language, text: str, source: Source) -> Fault | None:
    if language.judge:
        return language.judge(text, source)
    line = source.error_line()
    return None if line is None else Fault(line)
