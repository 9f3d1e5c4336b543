"""Python: facts from tree-sitter, which survives syntax errors, and the shape from the standard `ast`."""

from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar
from sidecar.syntax.python.definitions import extract
from sidecar.syntax.python.errors import judge, mend
from sidecar.syntax.python.fingerprint import LAYOUT, ast_pieces
from sidecar.syntax.python.resolver import PythonResolver
from sidecar.syntax.python.symbols import PythonSymbols

PYTHON = Language(
    name="python",
    grammars=dict.fromkeys((".py", ".pyi", ".pyw"), Grammar("tree_sitter_python", steady=True)),
    extract=extract,
    resolver=PythonResolver,
    layout=LAYOUT,
    symbols=PythonSymbols(),
    judge=judge,
    mend=mend,
    pieces=ast_pieces,
)
