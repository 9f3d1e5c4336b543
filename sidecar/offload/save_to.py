"""`save_to`: makes an answer into a new file that parses, appears whole or not at all, and never replaces anything."""

import errno
import json
import os
import re
import secrets
import stat
import textwrap
import tomllib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sidecar.brains.index.path_rules import is_hidden, lineage
from sidecar.brains.lookup import relative_path
from sidecar.errors import Conflict, Forbidden, InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.offload.jobs import WARNING, Unfinished
from sidecar.secrets.values import MASK
from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.notebooks import NOTEBOOK
from sidecar.syntax.registry import language_of, syntax_fault
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.system.in_use import move
from sidecar.system.links import is_link
from sidecar.text import clip, counted, plain_lines

_FENCE = re.compile(r"^(`{3,}|~{3,})[ \t]*([\w+#.-]*)[^`\n]*$\n?", re.MULTILINE)
_INDENTED_FENCE = re.compile(r"\n*[ \t]+(```|~~~)")
_SENTENCE = re.compile(r"[A-Z][^\n={};]*[:.!]")
_HEADING_OR_ITEM = re.compile(r"\*\*\S|#{2,} |`[^`]+`:?$|(-|\d+\.) ")
_PROSE_START = re.compile(r"\s*[A-Z][a-z']*( [A-Za-z`]|\s*\Z)")
_MARKUP_FILES = (".md", ".markdown", ".mdx", ".rst", ".adoc")
_MARKUP_LABELS = ("markdown", "md", "rst")
_PLAIN_FILES = ("", ".txt")
_SHELL_LABELS = ("bash", "sh", "zsh", "shell")
# Given a path relative to the worktree, it raises a `SidecarError` if the caller may not write there.
Guard = Callable[[str], Awaitable[None]]

_FIRST_LINES = 5
_LINE_BYTES = 160
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


def is_parsed(path: str) -> bool:
    """A component's code is too rough a translation to refuse a file by."""
    return extension_of(path) not in COMPONENTS and (
        language_of(path) is not None or extension_of(path) in (".json", ".toml")
    )


def load_json(text: str) -> Any:
    """Raises `ValueError`, also for the NaN and Infinity that only Python takes for JSON."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_fault(path: str, text: str, *, if_sure: bool = False) -> str | None:
    """Why `text` does not parse as the file `path`; None if it does, or if Sidecar has no parser for it."""
    try:
        if extension_of(path) in (".json", NOTEBOOK):
            load_json(text)
        elif extension_of(path) == ".toml":
            tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return str(error)
    fault = syntax_fault(path, text) if is_parsed(path) and extension_of(path) != NOTEBOOK else None
    return str(fault) if fault and (fault.is_sure or not if_sure) else None


def unfenced(path: str, answer: str) -> str | None:
    """What `answer` gives as the content of `path`, or None if its code is not all in one place."""
    whole = plain_lines(answer).removeprefix("\ufeff")
    text = textwrap.dedent(whole).lstrip() if _INDENTED_FENCE.match(whole) else whole
    fences = list(_FENCE.finditer(text))
    if not fences:
        return whole
    label = fences[0][2].lower()
    is_named = bool(label) and path.rpartition("/")[2].lower() in (label, f"{label}file")  # As a Makefile is.
    if extension_of(path) in _MARKUP_FILES or (extension_of(path) in _PLAIN_FILES and not is_named):
        return _wrapped_prose(path, text, fences) or whole
    return _code(path, text, fences)


def _wrapped_prose(path: str, text: str, fences: list[re.Match[str]]) -> str | None:
    """Prose may hold code blocks of its own, so only a fence around all of it goes."""
    if len(fences) < 2 or text[fences[-1].end() :].strip():
        return None
    before = text[: fences[0].start()].strip()
    label = fences[0][2].lower()
    if label in _MARKUP_LABELS:
        is_wrapped = not before or bool(_SENTENCE.fullmatch(before))
    else:
        may_wrap = label in ("text", "txt") or extension_of(path) in _PLAIN_FILES
        is_wrapped = may_wrap and not before and len(_blocks(text, fences)) == 1
    return text[fences[0].end() : fences[-1].start()] if is_wrapped else None


def _code(path: str, text: str, fences: list[re.Match[str]]) -> str | None:
    before = text[: fences[0].start()]
    after = text[fences[-1].end() :]
    if not _is_remarks(before):
        if len(fences) == 1 and not after.strip():
            return before  # Only the closing fence was written.
        if parse_fault(path, text) is None:
            return text  # The fences are part of the file, as in a docstring.
    if _is_code(path, before) or (len(fences) % 2 == 0 and _is_code(path, after)):
        return None

    blocks = _blocks(text, fences)
    code = [body for label, body in blocks if not _is_aside(path, label)] or [body for _, body in blocks]
    outermost = text[fences[0].end() : fences[-1].start()]
    if parse_fault(path, code[0]) and len(fences) > 2 and parse_fault(path, outermost) is None:
        return outermost
    return code[0] if len(code) == 1 else None


def _is_remarks(text: str) -> bool:
    lines = filter(None, map(str.strip, text.split("\n")))
    return all(_SENTENCE.fullmatch(line) or _HEADING_OR_ITEM.match(line) for line in lines)


def _is_code(path: str, text: str) -> bool:
    """Whether text outside the fences belongs to the file. Some languages parse a sentence too."""
    if not is_parsed(path) or _is_remarks(text) or _PROSE_START.match(text):
        return False
    return parse_fault(path, text) is None


def _is_aside(path: str, label: str) -> bool:
    """Whether a block shows how to run the file, or what it prints."""
    if extension_of(path).lstrip(".") in _SHELL_LABELS:
        return label not in ("", *_SHELL_LABELS)
    return label in (*_SHELL_LABELS, "console", "text", "output")


def _blocks(text: str, fences: list[re.Match[str]]) -> list[tuple[str, str]]:
    """The label and body of each outer block. A labelled fence inside a block opens an inner one."""
    blocks = []
    opened: list[re.Match[str]] = []
    for fence in fences:
        if opened and not fence[1].startswith(opened[0][1]):
            continue
        if not opened or fence[2]:
            opened.append(fence)
            continue
        opening = opened.pop()
        if not opened:
            blocks.append((opening[2].lower(), text[opening.end() : fence.start()]))
    if opened:
        body = text[opened[0].end() :]
        if body.rstrip().endswith(opened[0][1]):  # The closing fence is on the last line of code.
            body = body.rstrip().removesuffix(opened[0][1]).rstrip() + "\n"
        blocks.append((opened[0][2].lower(), body))
    return blocks


@dataclass(frozen=True)
class Target:
    """The file that a caller named. It is checked before the model is called, and again when it is written."""

    root: Path
    given: str
    guard: Guard

    async def check(self) -> str:
        """Its path relative to the root."""
        try:
            path = await Executor.OFFLOAD.run(_free_path, self.root, self.given)
        except OSError as error:
            raise InvalidRequest(f"{self.given} cannot be written ({error.strerror}); choose another path.") from None
        await self.guard(path)
        return path

    async def save(self, text: str) -> str:
        """Gives the path, size and first lines. A failure is `Unfinished`, so the text is not lost."""
        if MASK in text:
            raise Unfinished(
                f"Nothing was saved, since the answer has {MASK} where a source has a secret; "
                "write the file yourself, with the real value or a reference to it.",
                text,
            )
        text = text if text.endswith("\n") else f"{text}\n"
        data = text.encode(errors="replace")
        try:
            path = await self.check()
            await Executor.OFFLOAD.run(_create, self.root, path, data)
        except OSError as error:
            raise Unfinished(f"{self.given} could not be written ({error.strerror}).", text) from None
        except SidecarError as error:
            raise Unfinished(f"Nothing was saved: {error}", text) from None
        lines = data.decode().split("\n")[:-1]
        start = "\n".join(clip(line, _LINE_BYTES) for line in lines[:_FIRST_LINES])
        saved = f"Saved {path} ({len(data)} bytes, {counted(len(lines), 'line')}). It starts:\n{start}"
        doubt = await Executor.OFFLOAD.run(parse_fault, path, text)
        return f"{saved}\n\n{WARNING} The file has {doubt}. It may be valid; check it." if doubt else saved


def _free_path(root: Path, given: str) -> str:
    path = relative_path(root, given)
    names = path.casefold().split("/")
    if given.startswith("~"):
        raise Forbidden(f"{given} lies outside the worktree {root}; give a path inside it.")
    if not path or given.endswith(("/", "\\")):
        raise InvalidRequest(f"{given} is a folder; give `save_to` the name of a new file.")
    if is_hidden(path):
        raise Forbidden(f"{path} is a dotfile or in a dot folder, where `save_to` never writes; choose another path.")
    if any(name == "sidecar.toml" or name.endswith(".brain") for name in names):
        raise Forbidden(f"{path} is named like Sidecar's own settings or brains; choose another path.")
    # The given name counts too: a link that leads nowhere is there, although its target is not.
    if any(os.path.lexists(root / name) for name in (given, given.replace("\\", "/"), path)):
        raise Conflict(f"{path} already exists, and `save_to` only makes new files; choose another path.")
    _check_folders(root, path)
    return path


def _check_folders(root: Path, path: str) -> None:
    nearest = root
    for folder in lineage(folder_of(path)):
        if not os.path.lexists(root / folder):
            break
        nearest = root / folder
        if not stat.S_ISDIR(os.lstat(nearest).st_mode):
            raise InvalidRequest(f"{folder} is not a folder; choose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    for name in path.split("/"):
        (nearest / name).exists()  # Raises for a name that is too long for this file system.


def _create(root: Path, path: str, data: bytes) -> None:
    for folder in lineage(folder_of(path)):
        (root / folder).mkdir(exist_ok=True)
        if is_link(root / folder):
            raise Forbidden(f"{folder} has become a link; choose another path.")
    temporary = (root / path).with_name(f".sidecar-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _give_name(temporary, root / path)
    finally:
        temporary.unlink(missing_ok=True)


def _give_name(temporary: Path, file: Path) -> None:
    """Fails if the name is taken. Where there are no hard links, an empty file holds the name for an instant."""
    try:
        os.link(temporary, file)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        file.touch(exist_ok=False)
        move(temporary, file)
