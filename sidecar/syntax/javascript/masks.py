"""The valid JavaScript, TypeScript and Flow that the grammars lack."""

import re

from sidecar.syntax.masks import masking

_FLOW_MARK = re.compile(r"^[ \t]*(?://|/?\*+)[ \t]*@(?:no)?flow\b", re.MULTILINE)
# A mask makes this a name, so those who read the tree must look for it in the text.
IMPORT_TYPE = re.compile(rb"""import\(\s*["']([^"'\n]+)""")
_HEADER_LENGTH = 2000

_RESERVED = (
    "(?:null|true|false|if|else|for|while|do|in|new|this|void|try|catch|finally|throw|return|delete|typeof|instanceof"
    "|function|class|const|var|enum|switch|case|break|continue|with|super|extends|import|export|debugger)"
)
_GAP = r"(?:\s*+(?://[^\n]{0,300}+|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/)){0,20}+\s*\n"
_PARAMETERS = r"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"

_SHARED = (
    # `export … from "…" with { type: "json" }`, and the older `assert`.
    (r"""\bfrom[ \t]*["'][^"'\n]+["'][ \t]*((?:with|assert)[ \t]*\{[^{}\n]*\})""", ""),
    (r"\bimport[ \t]+(defer(?=\s*\*)|source(?=\s+(?!from\s*['\"])\w))|\bimport(\.(?:defer|source))(?=\()", ""),
    # `export { nothing as null }`.
    (rf"\bas\s+(?={_RESERVED}\s*(?:[,}}]|from\b))(\w)|[{{,]\s*(?={_RESERVED}\s+as\s+[\w$]+\s*[,}}])(\w)", "_"),
    (r"\b(accessor)(?=[ \t]+[\w$#]+\s*[?!=;:\n}])", ""),
    # `<li>Fish & Chips</li>`, and `href="?a=1&b=2"`. Wherever `&` is an operator, `|` is one too.
    (r"&(?!#?\w+;)", "|"),
    # A line that starts with a bracket after an arrow function's body.
    (rf"\}}{_GAP}[ \t]*([ \t])(?=\[)", ";"),
)

_TYPES = (
    # Variance: `interface Box<in out T>`.
    (r"(?:[<,\n]|\*/)[ \t]*+((?:(?:in|out)[ \t]+)+)(?=[A-Z_$])", ""),
    (r"\bexport[ \t]+(type)[ \t]+\*|\bexport[ \t]+import[ \t]+(type)[ \t]+\w", ""),
    # The grammar reads `import("…").Item` as an expression, so no type may be built on it.
    (r"""\b(i)mport\(\s*["'][^()\n]*\)(?=\.|\s*>)""", "_"),
    (r"""(?<=\b_mport)\(\s*["'][^()\n]*\)""", ""),
    # A declaration of `export default function (): void;`.
    (rf"\bexport default function ?(?:<[^()]*>)?{_PARAMETERS}(: )", "=>"),
    (rf"\bexport default (function)(?= ?(?:<[^()]*>)?{_PARAMETERS}=>)", "0 as"),
    (r"\bexport\s+default\s+(abstract)\s+class\b", ""),
    (r"(?:\bfor\s*\(\s*)((?:await\s+)?using)(?=\s+\w+\s+of\b)", "const"),
    (r"\b(u)sing\b(?![ \t]+[\w$])|\b(a)bstract(?=\??\s*[:(=])|\b(a)sserts(?=\s+is\b)|\btypeof (u)ndefined\b", "_"),
    (r"(?m)^[ \t]*(i)(?:n\??:|nstanceof\??[:(])", "_"),
    # A tuple's label that is also the name of a type.
    (r"[\[,]\s*+(?:\.\.\.)?(?=(?:symbol|string|number|boolean|object|any|unknown|never|void)\??:)(\w)", "_"),
    (r"\bstatic\s+(declare)\s+\w|\b(static)\s+(?:readonly\s+)?\[\w+:", ""),
    # A function type's parameter that is taken apart.
    (r"(?::|\btype \w+ =) \((\{[^()]{0,400}\})(?=\??: )", "_"),
    # An escape in a template's type.
    (r"\\[\\`$]", "__"),
    # A generic call signature that follows another member with no semicolon between them.
    (rf"(?:[\w)\]}}]|(?<!=)>){_GAP}[ \t]*([ \t])(?=<(?:\s*\n|(?:const )?[A-Z]\w*(?: extends| =|,|>\()))", ";"),
    # styled.div<{ wide: boolean }>`…`
    (r"(?<=[\w)])<(?:[^<>`]|=>|<[^<>`]*+>){1,2000}?>(?=`)", ""),
)

_FLOW = (
    # Variance, as in `+size: number` and `Box<+T>`.
    (r"(?m)(?:^|[{,;<|]|static )[ \t]*([+-])(?=[\w$]+(?:\??:|[,>]| extends| =)|\[)", ""),
    # An object's type that is inexact, or that spreads another.
    (r"(\.\.\.,?)(?=(?:\s++|//.*){0,20}+\|?\})", ""),
    (r"\.\.\.(?=[A-Z$][\w$.]*+(?:[<,;]|\s*[}\n])|\{\n)", "_:"),
    (r"[:<,|=]\s*(\?)(?=\()", ""),
    # Parameters with a type and no name.
    (r"(?:[:=]\s+)((?:[A-Z][\w.]+|string|number|boolean)(?:<[^<>\n]*>)?)(?= =>)", "()"),
    (
        r"\(\s*+((?=[?A-Z(]|(?:string|number|boolean|unknown|mixed)\b(?!\??:))(?:[^()]|\([^()]*+\)){0,400}?)\)(?= =>)",
        "",
    ),
    (r"[:=] +\((\{[^()]{0,1000}\})\)(?= => (?:void|mixed|unknown)\b)", ""),
    (r"\((string|number|boolean) =>", "()"),
    (r", (\([^()]*+\) => void)\)(?= =>)", "_"),
    (r"\b(opaque) type\b|\b(interface) \{|\bdeclare (export)\b|(%checks)", ""),
    (r"\b(component)(?= [A-Z]\w*[(<])", "function"),
    (rf"[:=] (component{_PARAMETERS})", "any"),
    (r"\) (renders[?*]? [\w.]+)", ""),
)

mend_javascript = masking(*_SHARED)
mend_typescript = masking(*_SHARED, *_TYPES)
mend_flow = masking(*_FLOW, *_SHARED, *_TYPES)


def is_flow(text: str) -> bool:
    return _FLOW_MARK.search(text, 0, _HEADER_LENGTH) is not None
