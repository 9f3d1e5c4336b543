"""How Python's names reach across files. `syntax/queries/python.scm` has the rest."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sidecar.syntax.facts import Import
from sidecar.syntax.symbols.rules import BareMembers, SymbolRules
from sidecar.syntax.symbols.values import Foreign, Module, Value

if TYPE_CHECKING:
    from sidecar.syntax.symbols.resolve import Meanings


class PythonSymbols(SymbolRules):
    family = "python"
    bare_members = BareMembers.IN_ITS_BODY
    exports_imports = True
    modules_are_values = True
    constructors = frozenset({"__init__", "__new__"})
    transparent_types = frozenset({"Optional", "Union", "Final", "ClassVar", "Annotated", "type", "Type", "Awaitable"})
    vague_types = frozenset({"Any", "object"})
    own_type = "Self"

    def module(self, meanings: "Meanings", path: str, spelling: str) -> Iterable[Value]:
        """One with no file may be a package that is only a folder."""
        files = _files_of(meanings, path, spelling)
        is_standard = not files and spelling.partition(".")[0] in sys.stdlib_module_names
        return [Foreign() if is_standard else Module(files, path, spelling)]

    def submodule(self, meanings: "Meanings", module: Module, name: str) -> Iterable[Value]:
        spelling = module.spelling + name if module.spelling.endswith(".") else f"{module.spelling}.{name}"
        if files := _files_of(meanings, module.importer, spelling):
            return [Module(files, module.importer, spelling)]
        return () if module.files else [Module((), module.importer, spelling), Foreign(module.spelling)]


def _files_of(meanings: "Meanings", path: str, spelling: str) -> tuple[str, ...]:
    """The resolver gives the enclosing package for a module with no source, which is not the module."""
    name = spelling.rpartition(".")[2]
    found = meanings.codebase.locate(path, Import(spelling))
    stems = {each: each.rpartition(".")[0].removesuffix("/__init__").rpartition("/")[2] for each in found}
    return tuple(each for each, stem in stems.items() if name in ("", stem))
