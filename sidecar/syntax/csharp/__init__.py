"""C#."""

from sidecar.syntax.csharp.definitions import extract
from sidecar.syntax.csharp.fingerprint import LAYOUT
from sidecar.syntax.csharp.grammar_fixes import mend
from sidecar.syntax.csharp.resolver import CSharpResolver
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

CSHARP = Language("csharp", {".cs": Grammar("tree_sitter_c_sharp")}, extract, CSharpResolver, LAYOUT, mend=mend)
