"""`.brain/context.md`: what the user tells the model about the project. Sidecar drafts it once, then only reads it."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import BRAIN_FOLDER
from sidecar.errors import Forbidden
from sidecar.files import is_inside, read_plain_file, replace_file
from sidecar.secrets.mask import mask
from sidecar.syntax.resolver import extension_of
from sidecar.text import clip, decode, one_line

CONTEXT_PATH = f"{BRAIN_FOLDER}/context.md"
_LARGEST_FILE = 1_000_000
_BYTES_FOR_BRAINS = 1500
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_SECTION = re.compile(r"^#+ +(.*)$", re.MULTILINE)
_BULLET = re.compile(r"^ *[-*] +", re.MULTILINE)

_LANGUAGES = {
    "Python": ".py",
    "TypeScript": ".ts .tsx .mts .cts",
    "JavaScript": ".js .jsx .mjs .cjs",
    "Go": ".go",
    "Rust": ".rs",
    "Java": ".java",
    "Kotlin": ".kt",
    "C": ".c",
    "C++": ".cc .cpp .cxx",
    "C#": ".cs",
    "Ruby": ".rb",
    "PHP": ".php",
    "Swift": ".swift",
    "Lua": ".lua",
    "Elixir": ".ex .exs",
    "Zig": ".zig",
}
_PYTHON_LIBRARIES = ("Django", "Flask", "FastAPI", "SQLAlchemy", "pydantic", "pandas", "torch", "pytest")
# For each file at the root: the tool that it shows, and the libraries worth naming if it mentions them.
_MARKERS: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "pyproject.toml": (None, _PYTHON_LIBRARIES),
    "requirements.txt": (None, _PYTHON_LIBRARIES),
    "package.json": ("Node.js", ("React", "Next", "Vue", "Svelte", "Angular", "Express", "Vite", "Jest", "Vitest")),
    "go.mod": ("Go modules", ("gin", "cobra", "grpc")),
    "Cargo.toml": ("Cargo", ("tokio", "serde", "axum")),
    "pom.xml": ("Maven", ("Spring", "JUnit")),
    "build.gradle": ("Gradle", ("Spring", "Android")),
    "build.gradle.kts": ("Gradle", ("Spring", "Android")),
    "Gemfile": ("Bundler", ("Rails",)),
    "composer.json": ("Composer", ("Laravel", "Symfony")),
    "CMakeLists.txt": ("CMake", ()),
    "Dockerfile": ("Docker", ()),
}
_TEMPLATE = """\
# {name}

## Overview

<!-- Say in two or three sentences what this project is for. The local model reads this file before your code. -->

## Stack

{stack}

## Top extensions

{extensions}

## Notes for Claude

<!-- House rules and terms that a newcomer would get wrong. -->
"""


def write_context(root: Path, sources: Collection[str], *, force: bool = False) -> bool:
    """Drafts the context from the files that are there. False if one exists and was kept."""
    path = root / CONTEXT_PATH
    if path.exists() and not force:
        return False
    if not is_inside(root, path.parent):
        raise Forbidden(f"{path.parent} is a link out of the repository; remove it and try again.")
    extensions = Counter(map(extension_of, sources))
    text = _TEMPLATE.format(
        name=one_line(root.name),
        stack="\n".join(f"- {name}" for name in _stack(root, extensions)) or "<!-- Languages and frameworks. -->",
        extensions="\n".join(f"- `{name}`: {count}" for name, count in extensions.most_common(5)) or "_None._",
    )
    path.parent.mkdir(exist_ok=True)
    replace_file(path, text.encode())
    return True


def read_context(root: Path) -> str:
    """The context without its comments and secrets, or nothing."""
    return mask(_COMMENT.sub("", _read(root, CONTEXT_PATH))).text.strip()


def context_for_brains(root: Path) -> str:
    """The context in brief, since it goes with every request: no empty section, no file counts, a bounded size."""
    opening, *pieces = _SECTION.split(read_context(root))
    sections = [(name.strip(), _in_a_line(text)) for name, text in zip(pieces[::2], pieces[1::2], strict=True)]
    lines = [f"{name}: {text}" for name, text in sections if text and name != "Top extensions"]
    return clip("\n".join([one_line(opening), *lines]).strip(), _BYTES_FOR_BRAINS)


def _in_a_line(text: str) -> str:
    lead, *items = map(one_line, _BULLET.split(text))
    return " ".join(filter(None, [lead, ", ".join(items)]))


def _stack(root: Path, extensions: Counter[str]) -> list[str]:
    counts = Counter({name: sum(extensions[each] for each in known.split()) for name, known in _LANGUAGES.items()})
    stack = [name for name, count in counts.most_common() if count > extensions.total() / 50]
    for marker, (tool, libraries) in _MARKERS.items():
        text = _read(root, marker)
        stack += [tool] if tool and text else []
        stack += [name for name in libraries if re.search(rf"""(?im)(^|["'@/>]){name}(?![a-z-])""", text)]
    return list(dict.fromkeys(stack))


def _read(root: Path, name: str) -> str:
    with suppress(OSError):
        if is_inside(root, root / name):
            return decode(read_plain_file((root / name).resolve(), _LARGEST_FILE)) or ""
    return ""
