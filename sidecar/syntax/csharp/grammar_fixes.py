"""Valid C# that the grammar rejects, rewritten into what it accepts. No name or line moves."""

import re

from sidecar.syntax.language import rewriting

_rewritten = rewriting(
    # `*(int*)address = 1`.
    (r"(?m)^([ \t]*)\*\([\w()*+ .]+(?==[^=])", r"\1_ "),
    # `return *((int*)address)`.
    (r"([=(,]|\breturn) ?\*(?=\(\()", r"\1 "),
    # `cart?.Total = 1`.
    (r"\?(?=[.\[][\w.?\[\]]{1,120}+ *(?:[-+*/|&]|\?\?)?=[^=>])", ""),
    # `where T : allows ref struct`.
    (r"\ballows ref struct\b", "struct"),
    # `extension(string text) { … }`.
    (r"\bextension(?=(?:<[^<>()]*>)?\([^(){};]*\)\s*(?:\{|where\b))", "class extension"),
)
_DIRECTIVE = re.compile(r"\s*#\s*(if|elif|else|endif|pragma|region|endregion|nullable|:)\s*(false\b)?")


def mend(text: str) -> str:
    return _one_branch(_rewritten(text))


def _one_branch(text: str) -> str:
    """Keeps one branch of each `#if`, which the grammar knows only around whole statements and members."""
    lines: list[str] = []
    states: list[str] = []
    for line in text.split("\n"):
        directive = _DIRECTIVE.match(line)
        if directive is None:
            lines.append(line if all(state == "taken" for state in states) else "")
            continue
        lines.append("")
        if directive[1] == "if":
            states.append("waiting" if directive[2] else "taken")
        elif states and directive[1] in ("elif", "else"):
            states[-1] = "taken" if states[-1] == "waiting" else "over"
        elif states and directive[1] == "endif":
            states.pop()
    return "\n".join(lines)
