"""The names that a file takes from a module that it imported whole, such as `Knob` in `ui.Knob`."""

import re
from collections.abc import Mapping

from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source, is_comment

_NAME = re.compile(rb"[\w$]+")
_BEFORE = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.")
# Each costs a pass over the file.
_MOST_MODULES = 100


def members_taken(source: Source, modules: Mapping[str, str]) -> tuple[Import, ...]:
    """`modules` gives the module that each local name stands for."""
    data, found = source.data, []
    for local, module in list(modules.items())[:_MOST_MODULES]:
        names: dict[bytes, None] = {}
        prefix = f"{local}.".encode()
        start = data.find(prefix)
        while start >= 0:
            name = _NAME.match(data, start + len(prefix))
            is_new = name and name[0] not in names and (start == 0 or data[start - 1] not in _BEFORE)
            if name and is_new and _is_code(source, start):
                names[name[0]] = None
            start = data.find(prefix, start + len(prefix))
        if names:
            found.append(Import(module, tuple(name.decode() for name in names)))
    return tuple(found)


def _is_code(source: Source, byte: int) -> bool:
    node = source.root.named_descendant_for_byte_range(byte, byte + 1)
    return node is not None and not is_comment(node) and not node.type.startswith("string")
