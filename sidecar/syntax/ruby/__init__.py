"""Ruby."""

from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar
from sidecar.syntax.ruby.definitions import extract
from sidecar.syntax.ruby.fingerprint import LAYOUT
from sidecar.syntax.ruby.resolver import RubyResolver
from sidecar.syntax.ruby.symbols import RubySymbols

RUBY = Language(
    "ruby",
    dict.fromkeys((".rb", ".rake", ".gemspec", ".ru"), Grammar("tree_sitter_ruby")),
    extract,
    RubyResolver,
    LAYOUT,
    RubySymbols(),
)
