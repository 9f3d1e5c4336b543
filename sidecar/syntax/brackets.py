"""Splits a list of arguments or parameters in the text of any of the languages."""

import re

TOKEN = re.compile(
    r'''"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|(?<![&<\w])'(?:\\.|[^'\\\n])*'(?!\w)|[a-z]'(?:\\.|[^'\\\n])*'|`[^`]*`'''
    r"|(?<!\S)(?://|# )[^\n]*|/\*[\s\S]*?\*/|[=-]>|[=!<>]=|::|\.\.\.|[\w$]+|\s+|."
)
_TOKEN_WITHOUT_SLASH_COMMENTS = re.compile(f"/|{TOKEN.pattern}")
_DIVIDE_WITH_TWO_SLASHES = ("python", "lua")
# From the end of a function's name to the start of its list.
OPENING = re.compile(r"\s*(?:<[^()]*>|\[[^()]*\])?\s*(?:=\s*(?:async\s*)?(?:function\s*)?)?\(")


def items_of(text: str, *, angles: bool, language: str = "") -> tuple[list[str], str | None]:
    """What stands between the commas up to the bracket that closes `text`, and the rest; None if none closes it.

    `angles` are brackets in a signature, which has no comments.
    """
    tokens = _TOKEN_WITHOUT_SLASH_COMMENTS if angles or language in _DIVIDE_WITH_TWO_SLASHES else TOKEN
    items = [""]
    depth = 0
    rest = None
    for match in tokens.finditer(text):
        token = match[0]
        if token == ")" and not depth:
            rest = text[match.end() :]
            break
        if token == "," and not depth:
            items.append("")
        elif not token.startswith(("//", "/*", "# ")):
            depth += token in ("(", "[", "{") or (angles and token == "<")
            depth -= depth > 0 and (token in (")", "]", "}") or (angles and token == ">"))
            items[-1] += token
    return [item.strip() for item in items if item.strip()], rest


def split_at_list(signature: str) -> tuple[str, str]:
    """What stands before and after the first round bracket that no other encloses, as in `<T: Fn(A)>`."""
    depth = 0
    for match in _TOKEN_WITHOUT_SLASH_COMMENTS.finditer(signature):
        if match[0] == "(" and not depth:
            return signature[: match.start()], signature[match.end() :]
        depth += match[0] in ("<", "[", "{")
        depth -= depth > 0 and match[0] in (">", "]", "}")
    # What was left open is a name, as in `operator<`.
    before, _, after = signature.partition("(") if depth else (signature, "", "")
    return before, after
