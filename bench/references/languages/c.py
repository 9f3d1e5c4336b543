"""C and C++ from Debian's source packages, against clangd. CMake says how each file is compiled.

clangd sees one configuration, so only the lines that the preprocessor keeps are scored, outside directives. A use
counts where its name is written, not where a macro that holds it is expanded. In C, fields are drawn as the methods.
"""

import contextlib
import json
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from bench.figures import require
from bench.references.language_server import CLASS, FIELD, METHOD, STRUCT, LanguageServer
from bench.references.sample import METHODS, Subject

_EXTENSIONS = (".c", ".h", ".cc", ".cpp", ".hpp")
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"')


class _Clangd(LanguageServer):
    def __init__(self, root, language, options):
        program = shutil.which("clangd-16") or shutil.which("clangd")
        require(program and shutil.which("cmake"), "C and C++ need clangd and cmake; Debian has both.")
        build = root / ".build"
        configure = ["cmake", "-S", root, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options]
        done = subprocess.run(configure, capture_output=True, text=True)
        require(done.returncode == 0, f"cmake failed: {done.stderr[-500:]}")
        commands = list(
            {each["file"]: each for each in json.loads((build / "compile_commands.json").read_text())}.values()
        )
        (build / "compile_commands.json").write_text(json.dumps(commands))
        self._first = Path(commands[0]["file"]).relative_to(root).as_posix()
        self._kept = _kept_lines(root, commands)
        self._open = set()
        self._listed = []
        self._has_methods = language == "cpp"
        flags = [
            f"--compile-commands-dir={build}",
            "--limit-references=0",
            "--background-index-priority=normal",
            "-j=1",
        ]
        super().__init__([program, *flags, "--clang-tidy=false"], root, language, environment={"TMPDIR": str(build)})

    @contextlib.contextmanager
    def opened(self, path):
        """A file stays open, so that its headers are parsed only once."""
        if path not in self._open:
            content = {"uri": (self.root / path).as_uri(), "languageId": "cpp", "version": 1, "text": self._text(path)}
            self.notify("textDocument/didOpen", {"textDocument": content})
            self._open.add(path)
        yield {"uri": (self.root / path).as_uri()}

    def settle(self):
        with self.opened(self._first):
            self.wait_for(lambda method, said: method == "$/progress" and said["value"]["kind"] == "end")

    def group(self, symbol, parents):
        if self._has_methods or symbol["kind"] != FIELD:
            return super().group(symbol, parents)
        return METHODS if len(parents) == 1 and parents[0]["kind"] in (CLASS, STRUCT) else None

    def definitions(self, path):
        found = super().definitions(path) if path in self._kept else ()
        written = [each for each in found if each.name != "operator" and self._is_written(each)]
        self._listed += written
        return written

    def _is_written(self, defined):
        """Whether it is more than `class Cart;`, and no macro made it. clangd lists a macro's call as a symbol."""
        if re.search(
            rf"\b(?:class|struct|union) {defined.name};", self._text(defined.path).split("\n")[defined.line - 1]
        ):
            return False
        symbols = (each for each in self._symbols_in(defined.path) if each[2][:2] == (defined.name, defined.line))
        return any(re.fullmatch(rf"(?:.*::)?{re.escape(defined.name)}", each["name"]) for each, _, _ in symbols)

    def uses(self, defined):
        """To clangd, `typedef struct cart cart;` declares a second symbol."""
        namesakes = [each for each in self._listed if each[:2] == defined[:2]]
        lines = (self._text(each.path).split("\n")[each.line - 1] for each in namesakes)
        is_paired = any(f"typedef struct {defined.name} {defined.name};" in line for line in lines)
        uses, declarations = set(), set()
        for each in namesakes if is_paired else [defined]:
            more_uses, more_declarations = super().uses(each)
            uses |= more_uses
            declarations |= more_declarations
        word = re.compile(rf"\b{re.escape(defined.name)}\b")
        scored, unseen = set(), set()
        for file in self.root.rglob("*"):
            path = file.relative_to(self.root).as_posix()
            if file.suffix in _EXTENSIONS and not path.startswith(".build/"):
                for number, line in enumerate(self._text(path).split("\n"), 1):
                    if defined.name in line and word.search(line):
                        (scored if number in self._kept.get(path, ()) else unseen).add((path, number))
        return (uses - declarations) & scored, declarations | unseen

    def declares(self, path, line, column):
        found = (each for each, _, place in self._symbols_in(path) if place[1:] == (line, column))
        return any(
            each["kind"] in (FIELD, METHOD) or self.group(each, ()) or "(" in each.get("detail", "") for each in found
        )


def _kept_lines(root, commands):
    """The numbers of the lines that reach the compiler, by path."""
    kept = defaultdict(set)
    for each in commands:
        words = shlex.split(each["command"])
        del words[words.index("-o") : words.index("-o") + 2]
        done = subprocess.run([*words, "-E", "-fdirectives-only"], cwd=each["directory"], capture_output=True)
        path, number = None, 0
        for line in done.stdout.decode(errors="replace").split("\n"):
            if marker := _LINE_MARKER.match(line):
                file, number = Path(each["directory"], marker[2]).resolve(), int(marker[1]) - 1
                path = file.relative_to(root).as_posix() if file.is_relative_to(root) else None
            else:
                number += 1
                if path and line.strip() and not line.startswith("#"):
                    kept[path].add(number)
    return dict(kept)


def _subject(package, version, language, *options):
    def files(downloads):
        return downloads.debian_source_files(package, version)

    def oracle(lab, root):
        return _Clangd(root, language, options)

    return Subject(f"{package}-{version.partition('-')[0]}", language, _EXTENSIONS, files, oracle, "clangd")


SUBJECTS = [
    _subject("libuv1", "1.44.2-1+deb12u1", "c"),
    _subject("libevent", "2.1.12-stable-8", "c", "-DEVENT__DISABLE_OPENSSL=ON", "-DEVENT__DISABLE_REGRESS=ON"),
    _subject("leveldb", "1.23-4", "cpp", "-DLEVELDB_BUILD_TESTS=OFF", "-DLEVELDB_BUILD_BENCHMARKS=OFF"),
    _subject("ninja-build", "1.11.1-2~deb12u1", "cpp"),
]
