"""A note's text together with the way it was saved, so that a change to one part leaves every other byte alone."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os.path import commonprefix

from sidecar.errors import InvalidRequest
from sidecar.text import encoding_of, plain_lines

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_ESCAPE = "surrogateescape"
_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_UNDECODED = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class SavedText:
    """`raw` has the line ends of the file, and a surrogate for each byte that the encoding does not define.

    `source` has the bytes that were read, since some code pages have two spellings for one character.
    """

    raw: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""
    source: bytes = field(default=b"", compare=False)

    @classmethod
    def of(cls, data: bytes) -> "SavedText | None":
        """None for binary data."""
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        encoding = _MARKS[mark] if mark else encoding_of(data)
        source = data[len(mark) :]
        try:
            return cls(source.decode(encoding, _ESCAPE), encoding, mark, source) if encoding else None
        except UnicodeDecodeError:
            return None

    @property
    def text(self) -> str:
        return self.raw if self.raw.isascii() else _UNDECODED.sub("\ufffd", self.raw)

    def to_bytes(self) -> bytes:
        try:
            return self.mark + self._in_own_spelling(self._encoded(self.raw))
        except UnicodeEncodeError as error:
            raise InvalidRequest(
                f"The note is saved as {self.encoding}, which has no {error.object[error.start]!r}; "
                "leave that character out, or write the whole note again to store it as UTF-8."
            ) from None

    def appended(self, text: str) -> "SavedText":
        """The new text starts on a line of its own."""
        is_mid_line = self.raw and not self.raw.endswith(("\n", "\r")) and not text.startswith(("\n", "\r"))
        return replace(self, raw=self.raw + self._in_own_style(f"\n{text}" if is_mid_line else text))

    def edited(self, old: str, new: str) -> "SavedText":
        """`old` must stand exactly once, with whatever line ends."""
        plain, wanted = plain_lines(self.text), plain_lines(old)
        start = plain.find(wanted)
        if start < 0:
            raise InvalidRequest("The old text is not in the note; read the note again and copy the passage exactly.")
        if plain.find(wanted, start + 1) >= 0:
            times = max(2, plain.count(wanted))
            raise InvalidRequest(f"The old text stands {times} times in the note; add some of the text around it.")
        before, after = self.raw[: self._raw_offset(start)], self.raw[self._raw_offset(start + len(wanted)) :]
        return replace(self, raw=before + self._in_own_style(new) + after)

    def replaced(self, view: str, changes: Iterable[tuple[int, int, str]]) -> "SavedText":
        """Each change has a start and an end within one line of `view`, which is the text with some lines emptied."""
        in_view = [0, *(end.end() for end in re.finditer("\n", view))]
        in_raw = [0, *(end.end() for end in re.finditer(_LINE_END, self.raw))]
        pieces, taken = [], 0
        for start, end, new in sorted(set(changes)):
            line = bisect_right(in_view, start) - 1
            shift = in_raw[line] - in_view[line]
            pieces += [self.raw[taken : start + shift], new]
            taken = end + shift
        return replace(self, raw="".join([*pieces, self.raw[taken:]]))

    def rewritten(self, text: str) -> "SavedText":
        return replace(self, raw=self._in_own_style(text))

    def _encoded(self, raw: str) -> bytes:
        return raw.encode(self.encoding, _ESCAPE)

    def _in_own_spelling(self, data: bytes) -> bytes:
        """`data`, with the bytes of `source` for all that stands before and after the change."""
        with suppress(UnicodeError):
            if self._encoded(old := self.source.decode(self.encoding, _ESCAPE)) != self.source:
                before = _common_start(old, self.raw)
                after = _common_start(old[len(before) :][::-1], self.raw[len(before) :][::-1])[::-1]
                head = self.source if before == old else self.source[: len(self._encoded(before))]
                tail = self.source[len(self.source) - len(self._encoded(after)) :]
                spliced = head + self._encoded(self.raw[len(before) : len(self.raw) - len(after)]) + tail
                return spliced if spliced.decode(self.encoding, _ESCAPE) == self.raw else data
        return data

    def _raw_offset(self, offset: int) -> int:
        for pair in re.finditer("\r\n", self.raw):
            if pair.start() >= offset:
                break
            offset += 1
        return offset

    def _in_own_style(self, text: str) -> str:
        ends = re.findall(_LINE_END, self.raw[:10_000])
        return plain_lines(text).replace("\n", max(ends[:50], key=ends.count)) if ends else text


def _common_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071
