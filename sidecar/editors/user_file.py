"""A settings or instruction file as its owner saved it. An edit keeps the encoding, the BOM and the line ends."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from sidecar.editors.editor import Unusable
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
