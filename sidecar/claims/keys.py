"""Turns what callers write for a file or a resource into one spelling. It looks at the disk, so it blocks."""

import json
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import unquote

from sidecar.claims.globs import is_plain, overlap
from sidecar.claims.text_limits import checked_text
from sidecar.client.location import locate
from sidecar.config.settings import Settings
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.syntax.resolver import extension_of
from sidecar.system.paths import (
    as_on_disk,
    composed,
    folded,
    has_drive,
    ignores_case,
    inside,
    path_in_url,
    real_path,
    with_slashes,
)
from sidecar.text import has_controls

# No pattern holds it, so it sorts after all that may follow a head.
LAST_CHARACTER = "\U0010ffff"

_REPO = "repo:"
_MOST_KEYS = 100
# An answer repeats the keys, and must fit in a tool's result.
_MOST_BYTES = 16_000
_MOST_WILDCARDS = 32
_PLACE_IN_FILE = re.compile(r"(?:#|::|:(?=L?\d)|(?<=\.\w):|(?<=\.\w\w):|(?<=\.\w\w\w):|(?<=\.\w{4}):).*")
# These tell a file that is yet to be made from a name such as `api.example.com` or `release/v1.2`.
_OTHER_EXTENSIONS = ".md .rst .txt .json .toml .yaml .yml .xml .ini .lock .html .css .scss .sql"
_FILE_EXTENSIONS = frozenset((*Settings().brains.extensions, *_OTHER_EXTENSIONS.split()))
_MARK = re.compile(r"[{,}]")
_PATH_PREFIX = re.compile(r"(?i)^(?:repo|file|path|dir|folder|glob):")
_BETWEEN_WORDS = re.compile(r"""[\s,;|'"`]""")


@dataclass(frozen=True)
class Key:
    """What a claim is on. `pattern` is the glob for the files that a `repo:` key covers, and None for any other key.

    `source` is the text that it was read from, if that may be the text of a stored claim: what is a path or has
    choices today may have been a plain name when it was claimed.
    """

    text: str
    pattern: str | None = None
    source: str = field(default="", compare=False)

    @property
    def texts(self) -> set[str]:
        """What a claim on it may be stored as, in NFC. A name may have been a path in the same way."""
        return {composed(self.text), self.source, _REPO + (self.source if self.pattern else self.text)} - {"", _REPO}

    def is_same(self, other: "Key") -> bool:
        """A folder may have come or gone between two readings of one text."""
        return composed(self.text) in other.texts or (self.pattern is not None and self.pattern == other.pattern)


def keys_of(given: str | Sequence[str], root: Path, longest: int, *, is_new: bool = False) -> list[Key]:
    """The distinct keys that `given` stands for: one or a list, where a string may hold a JSON list.

    The key of a claim that `is_new` is refused if it mentions a file that it would not cover.
    """
    items = [key for each in ([given] if isinstance(given, str) else given) for key in _listed(each)]
    if not items:
        raise InvalidRequest("The list of keys is empty; give a path, a glob or a name.")
    texts = (_checked(item, longest) for item in items)
    spellings = ((text, each.strip()) for text in texts for each in expand(text, partial(_exists, root)))
    found = list(islice(spellings, _MOST_KEYS + 1))
    if len(found) > _MOST_KEYS or sum(len(each.encode()) for _, each in found) > _MOST_BYTES:
        raise InvalidRequest(
            f"That is over {_MOST_KEYS} keys or {_MOST_BYTES:,} bytes, with each `{{a,b}}` spelt out; "
            "claim a folder or a glob instead."
        )
    for _, spelling in found if is_new else ():
        _refuse_path_among_words(root, spelling)
    return list(dict.fromkeys(_key(root, spelling, text) for text, spelling in found))


def _listed(given: str) -> Sequence[str]:
    with suppress(ValueError, RecursionError):
        items = json.loads(given)
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    return [given]


def _checked(given: str, longest: int) -> str:
    if len(given) > longest:
        raise InvalidRequest(
            f"The key has {len(given):,} characters, over limits.key_characters ({longest}); shorten it."
        )
    return composed(checked_text(given, "resource_key", longest).strip())


def _key(root: Path, text: str, source: str) -> Key:
    if not text or has_controls(text):
        raise InvalidRequest("A resource key is one line of text; give a path, a glob or a name.")
    has_prefix = text.lower().startswith(_REPO)
    spelt = _without_place(root, _path_in(text))
    path = _inside(root, spelt) if spelt else None
    if not has_prefix and (path is None or not (_PATH_PREFIX.match(text) or _names_files(root, spelt, path))):
        return Key(text, source=source)
    if path is None or path != path.strip():
        raise InvalidRequest(
            f"`{text}` names nothing in the worktree; give a path or glob from its root, or `repo:**`."
        )
    if len(re.findall(r"\*+|\?", path)) > _MOST_WILDCARDS:
        raise InvalidRequest(f"A glob has at most {_MOST_WILDCARDS} wildcards; claim a simpler one.")
    if has_prefix and source == text and spelt == _path_in(text):
        source = ""
    if not path:
        return Key(f"{_REPO}**", "**", source)
    has_slash = spelt.endswith(("/", "/."))
    pattern = _followed(root, path) + ("/**" if has_slash or os.path.isdir(root / path) else "")
    return Key(composed(_REPO + path) + ("/" if has_slash else ""), _comparable(root, pattern.lstrip("/")), source)


def _path_in(text: str) -> str:
    # With one slash, `file:` is a key's prefix, and what follows has no escapes.
    local = path_in_url(text) if text.lower().startswith("file://") else None
    path = _PATH_PREFIX.sub("", text) if local is None else unquote(local).replace("\0", "")
    return re.sub("^~(?=/)", lambda _: Path.home().as_posix(), with_slashes(path.strip()))


def _without_place(root: Path, spelt: str) -> str:
    """`a.py` for `a.py:12`, `a.py::test`, `a.py#Cart` or `a.py(12)`, unless such a name exists."""
    for mark in re.finditer("[#:(]", spelt):
        before = spelt[: mark.start()]
        may_be_file = _PLACE_IN_FILE.match(spelt, mark.start()) or "/" in before
        is_file = extension_of(before) in _FILE_EXTENSIONS or (may_be_file and _is_file(root, before))
        if is_file and not _exists(root, _through_name(spelt, mark.start())):
            return before
    return spelt


def _refuse_path_among_words(root: Path, text: str) -> None:
    """As in `a.py, b.py` or `"a.py"`. A space or a comma in a name that exists is part of that name."""
    gaps = [gap for gap in _BETWEEN_WORDS.finditer(text) if not _exists(root, _through_name(text, gap.start()))]
    is_list = any(gap[0] in ",;|" for gap in gaps)
    edges = [-1, *(gap.start() for gap in gaps), len(text)]
    words = filter(re.compile(r"[\w*]").search, (_path_in(text[start + 1 : end]) for start, end in pairwise(edges)))
    for number, word in enumerate(words if gaps else ()):
        path = _without_place(root, word)
        is_whole = extension_of(path) in _FILE_EXTENSIONS or path.endswith(("/", "/*", "**"))
        is_there = _exists(root, path) if is_list else _is_file(root, path) and "/" in path
        if is_there or (is_whole and (is_list or not number)):
            raise InvalidRequest(
                f"`{text}` is read as one key, which would not cover `{path}`; give each path as a key of its own, "
                "in a list and with no other words or quotes. In a new file's name, write `?` for such a character."
            )


def _is_file(root: Path, spelt: str) -> bool:
    path = _inside(root, spelt)
    return path is not None and os.path.isfile(root / path)


def _exists(root: Path, text: str) -> bool:
    path = _inside(root, _path_in(text))
    return path is not None and os.path.lexists(root / path)


def _names_files(root: Path, spelt: str, path: str) -> bool:
    """Whether a key without `repo:` is meant as files, which need not exist yet, and not as a name."""
    top = path.partition("/")[0]
    if os.path.lexists(root / top):
        return True
    if ":" in top:
        return False
    if folded(spelt).startswith(("./", "*", folded(f"{root.as_posix()}/"))) or spelt.endswith(("/", "/*", "/**")):
        return True
    if extension_of(path) in _FILE_EXTENSIONS:
        return " " not in top
    return not is_plain(top) and any(overlap(composed(top), composed(name)) for name in os.listdir(root))


def stored_forms(text: str) -> set[str]:
    """The Unicode forms in which a database may hold `text`."""
    return {text, composed(text), unicodedata.normalize("NFD", text)}


def file_key(root: Path, path: str) -> Key:
    """The key of one file, given relative to `root`."""
    return Key(
        _REPO + path, _comparable(root, _followed(root, as_on_disk(root, path.encode(errors="replace").decode())))
    )


def _comparable(root: Path, path: str) -> str:
    """`path` as it is compared with others: without letter case, if the worktree's file system ignores that."""
    path = composed(path).replace(LAST_CHARACTER, "\ufffd")
    return path.lower() if ignores_case(root) else path


def target_path(target_ref: str | None, root: Path) -> str | None:
    """The file that a reference such as `repo:src/cart.py`, `./src/cart.py:12` or `src/cart.py#Cart` names."""
    if not target_ref or "://" in target_ref:
        return None
    spelt = with_slashes(re.sub(r"(?i)^(?:repo|file): *", "", target_ref))
    whole = _inside(root, spelt)
    if whole and os.path.isfile(root / whole):
        return whole
    return _inside(root, _PLACE_IN_FILE.sub("", spelt)) or None


def _inside(root: Path, spelt: str) -> str | None:
    """Relative to its worktree, or None if it lies in none of the repository's.

    A leading slash may stand for the root, as in .gitignore.
    """
    if re.search(r"\*\*[^/]*/(?:.*/)?\.\.(?:/|$)", spelt):
        return None
    is_on_same_server = root.drive.startswith("\\") and spelt.startswith("//")
    path = posixpath.normpath(spelt if is_on_same_server else re.sub("/+", "/", spelt))
    real = real_path(root, path)
    if other := _other_worktree_around(real, root):
        path = real.relative_to(other).as_posix()
    elif has_drive(path):
        return inside(root, path) if root.drive else None
    elif path.startswith(("/", "../")):
        top = path.split("/")[1]
        if real.is_relative_to(root):
            path = real.relative_to(root).as_posix()
        elif top and os.path.lexists(f"/{top}") and not os.path.lexists(root / top):
            return None
    path = path.lstrip("/")
    if path.split("/")[0] == "..":
        return None
    return "" if path == "." else as_on_disk(root, path)


def _other_worktree_around(path: Path, root: Path) -> Path | None:
    top = next((folder for folder in path.parents if folder == root or os.path.lexists(folder / ".git")), root)
    with suppress(SidecarError):
        if top != root and (found := locate(top)).worktree == top and found.common_dir == locate(root).common_dir:
            return top
    return None


def _followed(root: Path, path: str) -> str:
    """`path` with the links in its plain beginning followed, as long as they stay in the worktree."""
    names = path.split("/")
    plain = next((index for index, name in enumerate(names) if not is_plain(name)), len(names))
    real = inside(root, "/".join(names[:plain]))
    return path if real is None else "/".join(filter(None, [real, *names[plain:]]))


def expand(text: str, exists: Callable[[str], bool]) -> Iterator[str]:
    """Gives the spellings one at a time, so that the caller can stop at its limit.

    A group is plain text too if it is part of a name that `exists`, which is asked of the text up to that name's end.
    """
    pending = [text]
    while pending:
        text = pending.pop()
        marks = next((marks for marks in _groups(text) if not exists(_through_name(text, marks[-1]))), None)
        if marks is None:
            yield text
        else:
            choices = [text[start + 1 : end].strip() for start, end in pairwise(marks)]
            pending += [text[: marks[0]] + choice + text[marks[-1] + 1 :] for choice in reversed(choices)]


def _groups(text: str) -> list[list[int]]:
    """The positions of each group's braces and commas, an outer group before those in it."""
    unclosed: list[list[int]] = []
    groups = []
    for mark in _MARK.finditer(text):
        if mark[0] == "{":
            unclosed.append([mark.start()])
        elif unclosed:
            unclosed[-1].append(mark.start())
            if mark[0] == "}":
                groups.append(unclosed.pop())
    return sorted(marks for marks in groups if len(marks) > 2)


def _through_name(text: str, position: int) -> str:
    return text[:position] + re.split(r"[/\\]", text[position:], maxsplit=1)[0]
