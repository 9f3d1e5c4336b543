"""Turns the bytes by which git names a file into text, and back. On Windows, `os.fsdecode` refuses all but UTF-8."""

import os
import sys


def decode_name(data: bytes) -> str:
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def encode_name(name: str) -> bytes:
    try:
        return name.encode(sys.getfilesystemencoding(), "surrogateescape")
    except UnicodeEncodeError:  # Windows allows half a surrogate pair in a name.
        return os.fsencode(name)
