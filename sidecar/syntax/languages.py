"""Which files are in which language. A language's module is imported when its first file or manifest is met."""

from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from typing import NamedTuple

from sidecar.syntax.language import Language


class Listed(NamedTuple):
    """`place` is a module in `syntax/` and a name in it. `manifests` bear on imports, and may have a `*`."""

    place: str
    extensions: str
    manifests: str = ""

    def reads(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.manifests.split())

    @property
    def language(self) -> Language:
        return _loaded(self.place)


# The manifests of JavaScript go by rules of their own, in its resolver.
LISTED = (
    Listed("python.PYTHON", ".py .pyi .pyw", "pyproject.toml setup.cfg setup.py"),
    Listed("javascript.JAVASCRIPT", ".js .jsx .mjs .cjs"),
    Listed("javascript.TYPESCRIPT", ".ts .mts .cts .tsx"),
    Listed("go.GO", ".go", "go.mod go.work"),
    Listed("rust.RUST", ".rs", "Cargo.toml"),
    Listed("java.JAVA", ".java"),
    Listed("kotlin.KOTLIN", ".kt .kts"),
    Listed("c.C", ".c"),
    Listed("c.HEADER", ".h"),
    Listed("c.CPP", ".cc .cpp .cxx .hh .hpp .hxx .inl .ipp .tpp"),
    Listed("csharp.CSHARP", ".cs", "*.csproj"),
    Listed("ruby.RUBY", ".rb .rake .gemspec .ru"),
    Listed("php.PHP", ".php .phtml"),
    Listed("swift.SWIFT", ".swift", "Package.swift"),
    Listed("scala.SCALA", ".scala"),
    Listed("dart.DART", ".dart", "pubspec.yaml"),
    Listed("described.lua.LUA", ".lua"),
    Listed("described.elixir.ELIXIR", ".ex .exs"),
    Listed("described.zig.ZIG", ".zig", "build.zig"),
    Listed("described.bash.BASH", ".sh .bash .bats"),
)


@cache
def _loaded(place: str) -> Language:
    module, _, name = place.rpartition(".")
    language: Language = getattr(import_module(f"sidecar.syntax.{module}"), name)
    return language


def language_named(name: str) -> Language | None:
    return next((each.language for each in LISTED if each.place.rpartition(".")[2].lower() == name), None)
