"""Ruby."""

from sidecar.syntax.language import Language
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Grammar
from sidecar.syntax.ruby.definitions import extract
from sidecar.syntax.ruby.fingerprint import LAYOUT
from sidecar.syntax.ruby.resolver import RubyResolver
from sidecar.syntax.ruby.symbols import RubySymbols

_MEND = masking(
    # A line that starts with a logical operator.
    (r"(?m)^[ \t]*(?:(&&|\|\|)|(and|or)(?= ))", ""),
    # A symbol that is no word, such as `:☠`.
    (r"[ (]:([\x80-\xff]++)(?![\w?!])", "_"),
    # `def greet = puts "hi"`.
    (r"(?m)\bdef [\w.?!]+(?:\([^()\n]*\))? = [\w.]+ ([\w\"':@][^\n]*)", ""),
    # Several arguments in a call on a block that a command takes.
    (r"(?m)^[ \t]*end\.\w+\([^(),\n]*(,[^()\n]*)\)", ""),
    # A here-document in the code of another.
    (r"(?s)#\{(\s*\n[^{}]{0,400}?<<[-~]?[A-Z]+\n[^{}]{0,2000}?)\}", ""),
)

RUBY = Language(
    "ruby",
    dict.fromkeys((".rb", ".rake", ".gemspec", ".ru"), Grammar("tree_sitter_ruby")),
    extract,
    RubyResolver,
    LAYOUT,
    RubySymbols(),
    mend=_MEND,
)
