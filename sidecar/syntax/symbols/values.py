"""What a name or an expression can stand for, once other files have been looked at."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from sidecar.syntax.symbols.terms import simple_name

_WORD = re.compile(r"\w+")


class Symbol(NamedTuple):
    """All definitions of one qualified name in one file."""

    path: str
    name: str

    @property
    def simple_name(self) -> str:
        return simple_name(self.name)

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"


@dataclass(frozen=True, slots=True)
class Instance:
    """A value of one of the repository's types. `arguments` has the values of each type argument."""

    type: Symbol
    arguments: tuple["Values", ...] = ()


@dataclass(frozen=True, slots=True)
class Function:
    """A value of a function type, with the values of its result and of each parameter."""

    result: "Values"
    parameters: tuple["Values", ...] = ()


@dataclass(frozen=True, slots=True)
class AnyKey:
    """A key of a literal record whose type is not known. Only a language's rules weigh it."""


@dataclass(frozen=True, slots=True)
class Module:
    """The files that `importer` means by `spelling`. A package that is only a folder has none."""

    files: tuple[str, ...]
    importer: str = ""
    spelling: str = ""


@dataclass(frozen=True, slots=True)
class Package:
    """All top-level definitions with one home, in a language whose names do not go by files.

    If it `nests`, a name that it does not define is a package inside it. `seen_from` is the file that names it,
    where that decides among several definitions of one full name.
    """

    home: str
    nests: bool = False
    seen_from: str = ""

    def inner(self, name: str) -> "Package":
        home = self.home + name if self.home.endswith(":") else f"{self.home}.{name}"
        return Package(home, self.nests, self.seen_from)


@dataclass(frozen=True, slots=True)
class Foreign:
    """A built-in, or a module that was not found in the repository, or a name in one."""

    module: str = ""

    def may_be(self, path: str) -> bool:
        """Whether an import that led nowhere may mean this file, as through an alias that only a bundler knows."""
        words = _WORD.findall(self.module)
        return bool(words) and words[-1] in _WORD.findall(path.rpartition(".")[0])


@dataclass(frozen=True, slots=True)
class ForeignInstance:
    """A value of a foreign type. Unless it `is_exact`, it may belong to a subtype that the repository defines."""

    arguments: tuple["Values", ...] = ()
    is_exact: bool = False
    # The type's simple name, if that is known.
    name: str = ""


@dataclass(frozen=True, slots=True)
class Unknown:
    """Anything at all, or with `is_member` any member of a value whose type is not known."""

    is_member: bool = False


@dataclass(frozen=True, slots=True)
class ForeignMember:
    """A member of a foreign type, which a subtype in the repository may override. `owner` names the type, if known."""

    owner: str = ""


Value = Symbol | Instance | Function | AnyKey | Module | Package | Foreign | ForeignInstance | ForeignMember | Unknown
Values = frozenset[Value]
