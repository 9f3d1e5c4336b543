"""Splits a list of arguments or parameters in the text of any of the languages."""

import re

TOKEN = re.compile(
    r'''"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|(?<![&<\w])'(?:\\.|[^'\\\n])*'(?!\w)|[a-z]'(?:\\.|[^'\\\n])*'|`[^`]*`'''
    r"|(?<!\S)(?://|# )[^\n]*|/\*[\s\S]*?\*/|[=-]>|[=!<>]=|::|\.\.\.|[\w$]+|\s+|."
)
# From the end of a function's name to the start of its list.
OPENING = re.compile(r"\s*(?:<[^()]*>|\[[^()]*\])?\s*(?:=\s*(?:async\s*)?(?:function\s*)?)?\(")


def items_of(text: str, *, angles: bool) -> tuple[list[str], str | None]:
    """What stands between the commas up to the bracket that closes `text`, and the rest; None if none closes it."""
    items = [""]
    depth = 0
    rest = None
    for match in TOKEN.finditer(text):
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
