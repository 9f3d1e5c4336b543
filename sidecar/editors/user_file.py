"""A settings or instruction file as its owner saved it, and a change to it that keeps its encoding and line ends."""

import codecs
import difflib
import stat
from dataclasses import dataclass
from pathlib import Path

from sidecar.editors.editor import Unusable
from sidecar.editors.receipts import Receipt, Receipts
from sidecar.files import replace_file
from sidecar.system.in_use import move
from sidecar.text import encoding_of

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LARGEST_FILE = 10_000_000


def read_saved(path: Path) -> bytes | None:
    """The bytes of a file, or None if there is none."""
    try:
        if not path.exists():
            return None
        if not path.is_file():
            raise Unusable("is not a file; move it away")
        if path.stat().st_size > _LARGEST_FILE:
            raise Unusable("is too large to be edited; shorten it")
        return path.read_bytes()
    except OSError as error:
        raise Unusable(f"cannot be read ({error.strerror}); check its permissions") from None


@dataclass(frozen=True)
class UserFile:
    """`text` has `\\n` line ends, unless the file mixes them. Bytes of a legacy code page pass through unread."""

    text: str
    mark: bytes
    codec: str
    newline: str

    @classmethod
    def of(cls, data: bytes | None) -> "UserFile":
        data = data or b""
        mark = next(filter(data.startswith, _MARKS), b"")
        codec = _MARKS.get(mark) or (encoding_of(data) if b"\0" in data else "utf-8")
        try:
            text = data.removeprefix(mark).decode(codec or "ascii", "surrogateescape" if codec == "utf-8" else "strict")
        except UnicodeDecodeError:
            codec = None
        if codec is None:
            raise Unusable("is not text; save it as UTF-8")
        is_crlf = 0 < text.count("\n") == text.count("\r\n")
        return cls(text.replace("\r\n", "\n") if is_crlf else text, mark, codec, "\r\n" if is_crlf else "\n")

    def with_text(self, text: str) -> bytes:
        return self.mark + text.replace("\n", self.newline).encode(self.codec, "surrogateescape")


@dataclass(frozen=True)
class FileChange:
    """None stands for no file. With a `receipt` it connects, and without one it disconnects.

    `aside` is where the file at `path` moves when connecting, and what moves back when disconnecting.
    """

    path: Path
    before: bytes | None
    after: bytes | None
    receipt: Receipt | None = None
    script: bool = False
    aside: Path | None = None

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "changed"

    def diff(self) -> list[str]:
        """The changed lines alone, since their neighbours may hold the user's keys."""
        old, new = (UserFile.of(data).text.splitlines() for data in (self.before, self.after))
        return [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]

    def apply(self, receipts: Receipts) -> None:
        if self.before == self.after:
            return
        if self.receipt is not None:
            receipts.keep(self.path, self.receipt)
        if self.after is not None:
            self._write(self.after)
        elif self.aside is not None:
            move(self.aside, self.path)
        else:
            self.path.unlink()
        if self.receipt is None:
            receipts.settle(self.path)

    def _write(self, data: bytes) -> None:
        if self.before is not None:
            mode = stat.S_IMODE(self.path.stat().st_mode)
            replace_file(self.path, data, mode=mode)
            self.path.chmod(mode)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.aside is not None:
            move(self.path, self.aside)
        try:
            replace_file(self.path, data, mode=0o777 if self.script else 0o666)
        except OSError:
            if self.aside is not None:
                move(self.aside, self.path)
            raise
