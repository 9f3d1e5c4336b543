"""Ruby and PHP from Debian's source packages. Neither has a free language server there, so the oracles are partial.

For Ruby, the interpreter says what each constant means, and which method each call reached while the tests ran. A line
that names a method and made no call of that name is not scored. For PHP, PHP-Parser resolves the names of classes,
functions and constants; nothing judges methods.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from bench.figures import require
from bench.references.sample import METHODS, TOP_LEVEL, Defined, Subject

_HERE = Path(__file__).parent


class _Listed:
    """An oracle that has all its answers at once. It judges the (path, line) in `judged` for a name, or else all."""

    def __init__(self, root, uses, judged=None):
        self._uses = uses
        self._judged = judged
        self._lines = {
            file.relative_to(root).as_posix(): file.read_text(errors="replace").split("\n")
            for file in root.rglob("*.rb")
        }

    def definitions(self, path):
        return [each for each in self._uses if each.path == path]

    def uses(self, defined):
        if self._judged is None:
            return self._uses[defined], set()
        name = re.escape(defined.name.rstrip("="))
        written = self._lines_with(rf"(?<!\w){name}(?![\w?!])")
        # Sidecar may also list a line that does not spell the name, such as `super`.
        unscored = self._lines_with(rf"{name}|super|new|raise") - (self._judged[defined.name] & written)
        return self._uses[defined] & written, unscored

    def _lines_with(self, pattern):
        search = re.compile(pattern).search
        return {
            (path, number)
            for path, lines in self._lines.items()
            for number, line in enumerate(lines, 1)
            if search(line)
        }


@contextlib.contextmanager
def _traced_ruby(lab, root):
    require(shutil.which("ruby"), "Ruby needs its interpreter; Debian has it.")
    out = root / "trace.json"
    (root / "test" / "simplecov.rb").write_text("module SimpleCov; def self.method_missing(*) = nil; end")
    script = 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |path| require "./#{path}" }'
    command = ["ruby", "-Ilib", "-Itest", "-rforwardable", "-r", _HERE / "ruby_trace.rb", "-e", script]
    environment = {"PATH": os.environ["PATH"], "HOME": root, "LANG": "C.UTF-8", "TRACE_OUT": out, "SEED": "1"}
    done = subprocess.run(command, cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    require(out.exists(), f"The tests left no trace: {done.stderr[-500:]}")
    uses, judged = defaultdict(set), defaultdict(set)
    for group, name, defining, line, using, used_at in json.loads(out.read_text()):
        place = Path(using).relative_to(root).as_posix(), used_at
        judged[name].add(place)
        if Path(defining).is_relative_to(root / "lib") and name[0].isalpha():
            written = Path(defining).read_text().split("\n")[line - 1]
            # An alias is reported at the line of the method that it copies.
            if group != METHODS or re.search(rf"def (\w+\.)?{re.escape(name)}(?![\w?!=])", written):
                uses[Defined(group, name, Path(defining).relative_to(root).as_posix(), line, 0)].add(place)
    yield _Listed(root, uses, judged)


@contextlib.contextmanager
def _php_parser(lab, root):
    require(shutil.which("php"), "PHP needs its interpreter; Debian has it as php-cli.")
    library = lab.folder / "php-parser"
    for path, content in lab.downloads.debian_files("php-parser", "4.15.4", "usr/share/php/PhpParser").items():
        (library / path).parent.mkdir(parents=True, exist_ok=True)
        (library / path).write_bytes(content)
    paths = [file.relative_to(root).as_posix() for file in root.rglob("*.php")]
    command = ["php", "-d", "memory_limit=2G", _HERE / "php_names.php", library, *paths]
    rows = json.loads(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)
    places = defaultdict(set)
    for is_definition, name, path, line in rows:
        places[name].update(() if is_definition else [(path, line)])
    definitions = (row[1:] for row in rows if row[0])
    uses = {Defined(TOP_LEVEL, name.rpartition("\\")[2], *place, 0): places[name] for name, *place in definitions}
    yield _Listed(root, uses)


def _subject(package, version, language):
    def files(downloads):
        return downloads.debian_source_files(package, version)

    extension, oracle, name = (
        (".rb", _traced_ruby, "ruby") if language == "ruby" else (".php", _php_parser, "PHP-Parser")
    )
    return Subject(f"{package}-{version.partition('-')[0]}", language, (extension,), files, oracle, name)


SUBJECTS = [
    _subject("ruby-mustache", "1.1.1-2", "ruby"),
    _subject("ruby-zip", "2.3.2-1", "ruby"),
    _subject("php-monolog", "2.9.1-1", "php"),
    _subject("composer", "2.5.5-1+deb12u5", "php"),
]
