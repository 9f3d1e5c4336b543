"""Debian's sources of crates against Debian's rust-analyzer, with every feature on and no dependency but `std`."""

import contextlib
import json
import re
import tomllib
from functools import cached_property

from bench.references.language_server import FUNCTION, METHOD, OBJECT, LanguageServer
from bench.references.sample import METHODS, Subject, Unanswered

_PACKAGES = "rust-web-analyzer rustc-web rust-web-src libstd-rust-web-1.96 libllvm22"
_SETTINGS = {"checkOnSave": False, "cachePriming": {"enable": False}, "procMacro": {"enable": False}}
_SETTINGS |= {"cargo": {"buildScripts": {"enable": False}}, "diagnostics": {"enable": False}, "numThreads": 1}
_ELSEWHERE = re.compile(r"windows|wasm|^benches/|^build\.rs$")


class _RustAnalyzer(LanguageServer):
    def settle(self):
        self.wait_for(lambda method, said: method == "experimental/serverStatus" and said["quiescent"])

    def uses(self, defined):
        """Where it can resolve nothing, as in inactive code or an absent crate's macro, no answer is scored."""
        uses, declarations = super().uses(defined)
        if defined.name not in self._unresolved:
            self._unresolved[defined.name] = set(self._unresolved_places(defined.name))
        return uses, declarations | (self._unresolved[defined.name] - uses)

    @cached_property
    def _unresolved(self):
        return {}

    @cached_property
    def _code(self):
        paths = (path.relative_to(self.root).as_posix() for path in self.root.rglob("*.rs"))
        return {path: re.sub(r"(?m)^[ \t]*//.*", "", self._text(path)) for path in paths}

    def _unresolved_places(self, name):
        for path, text in self._code.items():
            for word in re.finditer(rf"\b{re.escape(name)}\b", text) if name in text else ():
                line, column = text.count("\n", 0, word.start()), word.start() - text.rfind("\n", 0, word.start()) - 1
                asked = {"textDocument": {"uri": (self.root / path).as_uri()}}
                with contextlib.suppress(Unanswered):
                    if self.request(
                        "textDocument/definition", asked | {"position": {"line": line, "character": column}}
                    ):
                        continue
                yield path, line + 1

    def declares(self, path, line, column):
        """`Self` is listed as a use of its type. It never needs an edit, so it is not scored."""
        is_self = re.match(r"Self\b", self._text(path).split("\n")[line - 1][column:])
        return bool(is_self) or super().declares(path, line, column)

    def group(self, symbol, parents):
        """An `impl` block is listed as an object, and is no definition."""
        if symbol["kind"] == OBJECT:
            return None
        group = super().group(symbol, parents)
        return None if group == METHODS and symbol["kind"] not in (METHOD, FUNCTION) else group


def _crates(root):
    manifest = tomllib.loads((root / "Cargo.toml").read_text())
    optional = (name for name, entry in manifest.get("dependencies", {}).items() if "optional" in entry)
    features = [f'feature="{name}"' for name in (*manifest.get("features", ()), *optional)]
    shared = {"edition": manifest["package"].get("edition", "2015"), "cfg": ["test", "debug_assertions", *features]}
    library = [{"crate": 0, "name": manifest["package"]["name"].replace("-", "_")}]
    others = sorted([*root.glob("tests/*.rs"), *root.glob("examples/**/*.rs"), *root.glob("tests/*/main.rs")])
    yield shared | {"root_module": str(root / "src" / "lib.rs"), "deps": []}
    yield from (shared | {"root_module": str(path), "deps": library} for path in others)


def _rust_analyzer(lab, root):
    script = f'mkdir "$0" && cd "$0" && apt-get download {_PACKAGES} && for p in *.deb; do dpkg-deb -x "$p" .; done'
    usr = lab.downloads.fetch("rust-analyzer-1.96", ["sh", "-c", script]) / "usr"
    (library,) = usr.glob("src/rustc-*/library")
    project = {"sysroot": str(usr), "sysroot_src": str(library), "crates": list(_crates(root))}
    (root / "rust-project.json").write_text(json.dumps(project))
    (root / "Cargo.toml").unlink()
    environment = {"PATH": str(usr / "bin"), "LD_LIBRARY_PATH": ":".join(map(str, usr.glob("lib/*-linux-gnu")))}
    settings = {"rust-analyzer": _SETTINGS}
    command = [usr / "bin" / "rust-analyzer"]
    return _RustAnalyzer(command, root, "rust", options=_SETTINGS, settings=settings, environment=environment)


def _subject(crate, version):
    name = f"{crate}-{version}"

    def files(downloads):
        package = f"librust-{crate.replace('_', '-')}-dev"
        return downloads.debian_files(package, version, f"usr/share/cargo/registry/{name}")

    def is_judged(path):
        return not _ELSEWHERE.search(path)

    return Subject(name, "rust", (".rs",), files, _rust_analyzer, "rust-analyzer", is_judged=is_judged)


SUBJECTS = [
    _subject("h2", "0.3.13"),
    _subject("chrono", "0.4.23"),
    _subject("rustls", "0.20.8"),
]
