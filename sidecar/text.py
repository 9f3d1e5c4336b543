"""Turns bytes, as people's editors save them, into text; and makes any text safe to show on one line."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORDS_APART = bytes(byte if chr(byte).isalnum() or chr(byte) == "_" else ord(" ") for byte in range(256))


def encoding_of(data: bytes) -> str | None:
    """The name of the codec that reads `data`, or None for binary data. It is "utf-8" with a byte-order mark too."""
    if b"\0" not in data:
        try:
            data.decode("utf-8")
        except UnicodeDecodeError:
            if _is_mostly_utf8(data):
                return "utf-8"
        else:
            return "utf-8"
    # Imported late: it costs start-up time, and most repositories are wholly UTF-8.
    import chardet

    # The code pages of DOS and the old Mac are left out, since a short Western text fits them as well as its own.
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    found = chardet.detect(data, encoding_era=eras, max_bytes=len(data), prefer_superset=True, compat_names=False)
    if (encoding := found["encoding"]) is None:
        return None
    text = data.decode(encoding, errors="replace")
    # Almost any bytes are valid UTF-16, so without a byte-order mark only whole lines count as text.
    is_unmarked_noise = encoding.endswith(("-le", "-be")) and "\n" not in plain_lines(text)
    return None if "\0" in text or is_unmarked_noise else encoding


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether whole characters outweigh stray bytes. Text in a code page seldom spells one of UTF-8 by chance."""
    text = data.decode("utf-8", errors="ignore")
    return len(text) - len(text.encode("ascii", errors="ignore")) >= len(data) - len(text.encode())


def decode(data: bytes, encoding: str | None = None) -> str | None:
    """The text of `data` with no byte-order mark and `\\n` line ends, or None for binary data.

    A caller that has asked `encoding_of` already passes its answer.
    """
    encoding = encoding or encoding_of(data)
    if encoding is None:
        return None
    return plain_lines(data.decode(encoding, errors="replace").removeprefix("\ufeff"))


def plain_lines(text: str) -> str:
    """`text` with every kind of line end as `\\n`."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def one_line(text: str) -> str:
    """`text` on one line, without anything that could steer a terminal."""
    return " ".join(_CONTROLS.sub(" ", text).split())


def ascii_words(text: str) -> list[str]:
    """What `\\w+` finds in ASCII text, several times faster."""
    return text.encode().translate(_WORDS_APART).decode().split()


def has_controls(text: str) -> bool:
    """Whether `text` holds control characters, or bytes that were not UTF-8."""
    return _CONTROLS.search(text) is not None


def printable(name: str) -> str:
    """A file name with its control characters and undecodable bytes spelt out."""
    return _CONTROLS.sub(lambda match: _spelt_out(ord(match[0])), name)


def _spelt_out(code: int) -> str:
    is_byte = code <= 0xFF or 0xDC80 <= code <= 0xDCFF  # Python keeps an undecodable byte as such a surrogate.
    return f"\\x{code & 0xFF:02x}" if is_byte else f"\\u{code:04x}"


def clip(text: str, max_bytes: int) -> str:
    """`text`, cut at a word and ended with an ellipsis if it is longer than `max_bytes` of UTF-8."""
    data = text.encode()
    if len(data) <= max_bytes:
        return text
    head = data[: max_bytes - 3].decode(errors="ignore")
    return (head.rpartition(" ")[0] or head) + "…"


def counted(number: int, noun: str) -> str:
    """`1 file`, `1,200 files`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
