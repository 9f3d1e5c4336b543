"""C and C++. A `.h` file may hold either, so it is read with the grammar that knows both."""

from functools import partial

from sidecar.syntax.c.definitions import extract
from sidecar.syntax.c.fingerprint import LAYOUT, token_pieces
from sidecar.syntax.c.isolate import isolated
from sidecar.syntax.c.outline import judge, outline
from sidecar.syntax.c.resolver import IncludeResolver
from sidecar.syntax.c.symbols.rules import CSymbols
from sidecar.syntax.c.whole_text import parse_whole
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar


def _language(name: str, grammar: Grammar, *extensions: str) -> Language:
    return Language(
        name=name,
        grammars=dict.fromkeys(extensions, grammar),
        extract=extract,
        resolver=IncludeResolver,
        layout=LAYOUT,
        judge=judge,
        pieces=partial(token_pieces, grammar),
        outline=outline,
        recover=isolated,
        whole=partial(parse_whole, is_cpp=grammar is _CPP_GRAMMAR),
        symbols=CSymbols(),
    )


_CPP_GRAMMAR = Grammar("tree_sitter_cpp")

C = _language("c", Grammar("tree_sitter_c"), ".c")
HEADER = _language("c", _CPP_GRAMMAR, ".h")
CPP = _language("cpp", _CPP_GRAMMAR, ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp")
