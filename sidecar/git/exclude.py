"""Sidecar's lines in `.git/info/exclude`: a marked block for brains, and a pair of lines for a folder of notes.

Every other line stays as it is. The file is written only when it would change, and by one process at a time.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from sidecar.files import replace_file
from sidecar.system.byte_names import decode_name, encode_name

_BLOCK = re.compile(rb"^# Sidecar: begin\r?\n(.*?)^# Sidecar: end\r?\n?", re.DOTALL | re.MULTILINE)
# With these, a block from before notes lay in the state folder hides all of .brain/.
_WHOLE_BRAIN_FOLDER = re.compile(rb"^/\.brain/\*\r?\n!/\.brain/context\.md\r?\n", re.MULTILINE)
_OLD_NOTES = ".brain/knowledge"


def exact_pattern(path: str) -> str:
    """The ignore pattern for this one path. A line cannot hold a line break, so any character matches one."""
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[]", r"\\\g<0>", path))


def read_block(common_dir: Path) -> list[str]:
    block = _BLOCK.search(_read(common_dir))
    return [decode_name(line) for line in block[1].splitlines()] if block else []


def lines_outside_block(common_dir: Path) -> list[str]:
    return [decode_name(line) for line in _BLOCK.sub(b"", _read(common_dir)).splitlines()]


def write_block(common_dir: Path, main: Path, patterns: Sequence[str]) -> None:
    """With no patterns the block goes. Notes that only an old block hid stay hidden until `show_notes`."""
    block = encode_name("\n".join(["# Sidecar: begin", *patterns, "# Sidecar: end\n"])) if patterns else b""

    def change(text: bytes) -> bytes:
        if _WHOLE_BRAIN_FOLDER.search(text) and os.path.lexists(main / _OLD_NOTES):
            text = _with(text, _notes_lines(_OLD_NOTES))
        return text if block and block in text else _with(_BLOCK.sub(b"", text), block)

    _edit(common_dir, change)


def hide_notes(common_dir: Path, folder: str) -> None:
    """`folder` is relative to the worktree's root."""
    _edit(common_dir, lambda text: _with(text, _notes_lines(folder)))


def show_notes(common_dir: Path, folder: str) -> None:
    """Undoes `hide_notes`, and whatever an old block did to that folder."""
    lines = re.compile(re.escape(_notes_lines(folder)).replace(b"\\\n", rb"\r?\n"))
    _edit(common_dir, lambda text: _WHOLE_BRAIN_FOLDER.sub(b"/.brain/last-root\n", lines.sub(b"", text)))


def _notes_lines(folder: str) -> bytes:
    return encode_name(f"# Sidecar's notes\n{exact_pattern(folder)}/\n")


def _with(text: bytes, lines: bytes) -> bytes:
    if lines in text.replace(b"\r\n", b"\n"):
        return text
    return text + (b"\n" if text and not text.endswith(b"\n") else b"") + lines


def _file(common_dir: Path) -> Path:
    return (common_dir / "info" / "exclude").resolve()


def _read(common_dir: Path) -> bytes:
    try:
        return _file(common_dir).read_bytes()
    except FileNotFoundError:
        return b""


def _edit(common_dir: Path, change: Callable[[bytes], bytes]) -> None:
    text = _read(common_dir)
    if change(text) == text:
        return
    (common_dir / "info").mkdir(exist_ok=True)
    with FileLock(common_dir / "info" / "sidecar.lock"):
        replace_file(_file(common_dir), change(_read(common_dir)))
