"""Tells the decorators, annotations and attributes that may hand a definition to a framework from those that cannot."""

import re
from collections.abc import Sequence

_OPENING = re.compile(r"\s*(?:@(?:\w+:)?|#\[|\[)([\w.:\\]+)\]?")
_ARGUMENTS = re.compile(r"\([^()]*\)\]?")
# Those of the languages and their standard libraries that only check, document or wrap. In lower case, without `_`.
_INERT = frozenset(
    {"staticmethod", "classmethod", "property", "cachedproperty", "setter", "getter", "deleter", "abstractmethod"}
    | {"overload", "override", "final", "dataclass", "cache", "lrucache", "wraps", "totalordering", "unique"}
    | {"contextmanager", "asynccontextmanager", "runtimecheckable", "deprecated", "notypecheck"}
    | {"suppresswarnings", "safevarargs", "functionalinterface", "nullable", "nonnull", "notnull", "nullmarked"}
    | {"checkreturnvalue", "canignorereturnvalue", "visiblefortesting", "interface", "retention", "target"}
    | {"documented", "suppress", "throws", "optin", "jvmstatic", "jvmfield", "jvmname", "jvmoverloads", "jvminline"}
    | {"inline", "cold", "mustuse", "allow", "expect", "warn", "deny", "cfg", "doc", "derive", "repr", "trackcaller"}
    | {"nonexhaustive", "obsolete", "methodimpl", "pure", "flags", "editorbrowsable", "suppressmessage"}
    | {"debuggerstepthrough", "returntypewillchange"}
)


def registering_decorators(lines: Sequence[str]) -> list[str]:
    """The names of those that open these lines, which lead up to a definition's name."""
    names = []
    for line in lines:
        rest = _ARGUMENTS.sub("", line)
        while found := _OPENING.match(rest):
            names.append(found[1])
            rest = rest[found.end() :]
    return [name for name in names if re.split(r"[.:\\]", name)[-1].lower().replace("_", "") not in _INERT]
