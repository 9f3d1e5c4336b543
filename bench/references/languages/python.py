"""Python's source distributions, with their tests, against pyright."""

import contextlib

from bench.references.language_server import LanguageServer
from bench.references.sample import Subject


class _Pyright(LanguageServer):
    def settle(self):
        self.wait_for(lambda method, said: method == "window/logMessage" and "source file" in said["message"])

    def group(self, symbol, parents):
        """It lists no call of a class among the uses of a constructor, so it is no judge of those."""
        return None if symbol["name"] in ("__init__", "__new__") else super().group(symbol, parents)

    def declares(self, path, line, column):
        """Its outline has only the last of a function's overloads."""
        before = (self.root / path).read_bytes().splitlines()[line - 1][:column]
        return before.split()[-1:] in ([b"def"], [b"class"])

    @contextlib.contextmanager
    def opened(self, path):
        """It reads the files itself, and would check the types of each one that is opened."""
        yield {"uri": (self.root / path).as_uri()}


def _pyright(lab, root):
    program = lab.downloads.npm_program("pyright", "1.1.414", "pyright-langserver")
    # A project's own settings often leave out its tests.
    (root / "pyrightconfig.json").write_text('{"include": ["."], "extraPaths": ["src"]}')
    return _Pyright([program, "--stdio"], root, "python")


def _subject(name, version):
    def files(downloads):
        return downloads.source_files(name, version)

    return Subject(f"{name}-{version}", "python", (".py",), files, _pyright, "pyright", is_held_to_all_targets=True)


SUBJECTS = [
    _subject("aiohttp", "3.12.15"),
    _subject("pytest", "8.4.1"),
    _subject("celery", "5.5.3"),
    _subject("sphinx", "8.2.3"),
]
