"""C#."""

from sidecar.syntax.csharp.definitions import LAYOUT, extract, mend
from sidecar.syntax.csharp.resolver import CSharpResolver
from sidecar.syntax.csharp.symbols import CSharpSymbols
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

CSHARP = Language(
    "csharp",
    {".cs": Grammar("tree_sitter_c_sharp")},
    extract,
    CSharpResolver,
    LAYOUT,
    CSharpSymbols(),
    mend=mend,
)
