"""The valid Swift that its grammar rejects."""

from sidecar.syntax.masks import masking

_ARGUMENTS = r'\((?:"(?:\\.|[^"\\\n])*+"|[^()"]|\([^()]*+\))*+\)'
# A `where` clause of an alias, or one that starts a line after a function's head.
REQUIREMENTS = (
    r"(?:\b(?:typealias|associatedtype) [^\n]{1,400}?\s|\)\r?\n)[ \t]*+"
    r"(where\b(?:\s*+(?=[A-Z])[^\r\n{]*[,<](?=\r?\n))*+\s*+[A-Z][^\r\n{]*+(?:\s*+>)?)"
)

MEND = masking(
    (r"(?m)^[ \t]*+(#(?:if|elseif|else|endif)\b[^\r\n]*)", ""),
    (rf"(?:#error|#warning|@_lifetime|@_specialize|@available|@backDeployed|@abi){_ARGUMENTS}", ""),
    # The empty tuple, a regular expression, and keywords and dollar signs in names.
    (r"(?:[(,:={\n]|\breturn|\bin|\?\?)[ \t]*+(\(\))(?=[ \t]*+(?:[),}\r\n]|//|= ))", "__"),
    (r"(?m)(?:^|[=(:]|\breturn)[ \t]*+(/(?![/* ])(?:\\.|[^/\\\n]){1,400}+/)(?![/*\w])", "0"),
    (r"(?m)\}\s++(e)lse:|^[ \t]*+(y)ield\(\)|^[ \t]*+(p)(?:refix|ostfix|ackage) =|\b(u)nowned =|(?<=\w)(\$)", "_"),
    # Patterns and payloads.
    (r"\bcase \.\w+(\(\)):|\bcase \w+\((_:)", ""),
    (r"\bcase [^\n:]{1,200}?(?:(?<=\))(\.\.[.<])|(?<=[a-z])(\.\.<))[\w.]+:", ","),
    # A function type's `(_: Int)`, a prefix `~` on a type, `() as`, and the further bounds of an associated type.
    (r"(?:@escaping|@Sendable|:) \((_:)|[\[ ](~)(?=[A-Z]\w*+\.self)|\bin (repeat each) |(@_implicit\w+)", ""),
    (r"\breturn (\(\))(?= as\b)", "__"),
    (r"\bassociatedtype \w+: [\w.]+(, [\w., ]+?)(?= where|\n)", ""),
    # A further trailing closure on a line of its own.
    (r"\}[ \t]*+\n\s*+(?!default:)(\w+:) \{", "do"),
    # Ownership and isolation.
    (r"\bnonisolated(?:\((?:unsafe|nonsending)\)|(?= +(?:var|let) ))", ""),
    (r"(?:->|[:(]|\binout) *+(sending|isolated) (?=[\w(\[@])|\b(borrowing|consuming) get\b", ""),
    (r"\b(unsafe) (?=[\w(\[&])(?!in\b|as\b|is\b|else\b)", ""),
    (r"\b(?:in|if|while|guard|switch) (try[?!]?(?: await)?|await) ", ""),
    (REQUIREMENTS, ""),
    (r"(,)(?=\s*+(?:>|else \{))", ""),
    # A slash as a prefix operator, and a key path that starts with a subscript.
    (r"[(:,] ?(/)(?=[A-Z]\w*\.)", ""),
    (r"(\\\.)[\[!]", "_"),
)
