"""Tells the language of a file that has no extension, from its name or its shebang."""

import re

from sidecar.syntax.resolver import extension_of, name_of

# The shebang is looked for in this many bytes.
HEAD_BYTES = 256

_RUBY_NAMES = frozenset({"Rakefile", "Gemfile", "Guardfile", "Capfile", "Vagrantfile", "Podfile", "Fastfile"})
_INTERPRETERS = {
    ".py": r"python[\d.]*[tw]?|pypy[\d.]*|uv(?= +run)",
    ".ts": r"deno|bun|tsx|ts-node(?:-\w+)?",
    ".js": r"node(?:js)?|zx",
    ".rb": r"j?ruby[\d.]*",
    ".php": r"php[\d.]*",
    ".sh": r"(?:ba|da|k|z)?sh",
    ".lua": r"lua(?:jit)?[\d.]*",
    ".exs": r"elixir",
}
_SHEBANGS = {
    extension: re.compile(rf"\ufeff?#!(?:[^\n]*[/ \t])?(?:{names})(?!\S)") for extension, names in _INTERPRETERS.items()
}


def extension_by_name(path: str) -> str:
    """Its own extension, or the one that a name such as `Rakefile` stands for."""
    return extension_of(path) or (".rb" if name_of(path) in _RUBY_NAMES else "")


def extension_for(path: str, text: str) -> str:
    """Failing `extension_by_name`, the extension that the shebang of `text` stands for."""
    return extension_by_name(path) or _by_shebang(text)


def is_misnamed(path: str, text: str) -> bool:
    """Whether a `.sh` file is for another interpreter than a shell."""
    return extension_of(path) == ".sh" and _by_shebang(text) not in ("", ".sh")


def _by_shebang(text: str) -> str:
    head = text[:HEAD_BYTES]
    return next((each for each, shebang in _SHEBANGS.items() if shebang.match(head)), "")
