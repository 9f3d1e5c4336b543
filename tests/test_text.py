"""Bytes become the text that was saved, and a name is shown with nothing hidden in it."""

import pytest

from sidecar.text import decode, encoding_of, printable


@pytest.mark.parametrize(
    ("text", "saved_as", "named"),
    [
        ("Größe\n", "utf-8", "utf-8"),
        ("Größe\n", "utf-8-sig", "utf-8"),
        ("", "utf-8", "utf-8"),
        ("x = 1", "utf-16", "utf-16"),
        ("数据", "utf-16", "utf-16"),
        ("x = 1", "utf-32", "utf-32"),
        ("def load(): pass\n", "utf-16-le", "utf-16-le"),
        ("# Übergabe an Jörg.\n", "latin-1", "cp1252"),
        ("It costs “only” 5 €\n", "cp1252", "cp1252"),
        ("# coding: iso-8859-2\n# gęślą\n", "iso8859-2", "iso8859-2"),
        ("# Zażółć gęślą jaźń\n", "cp1250", "cp1250"),
        ("# 設定を読み込む\ndef load(): pass\n", "shift_jis", "cp932"),
        ("# 读取配置文件\ndef load(): pass\n", "gbk", "gb18030"),
    ],
)
def test_text_is_read_in_the_encoding_in_which_it_was_saved(text, saved_as, named):
    data = text.encode(saved_as)

    assert (decode(data), encoding_of(data)) == (text, named)


@pytest.mark.parametrize("text", ["def größe(): pass\n", "\ufeffx = 1\n", "名前 = 1\n", "é = 1\n"])
@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xff"])
def test_a_stray_byte_spoils_no_other_character_of_utf8(text, stray):
    assert decode(text.encode() + b"# caf" + stray + b"\n") == text.removeprefix("\ufeff") + "# caf\ufffd\n"


@pytest.mark.parametrize(
    "data",
    [
        bytes(range(256)),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        b"\xff\xfe\0\1binary\0\0",
        b"x = 1\n" * 500 + b"\0",
        b"\0\1\2\xff" * 9,
    ],
    ids=["every byte", "an image", "after a mark", "one late zero", "valid as UTF-16"],
)
def test_binary_data_is_no_text(data):
    assert decode(data) is None


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\u202etxt.py", r"a\u202etxt.py"),
        ("\u2066\ud800", r"\u2066\ud800"),
        ("a\n\x85", r"a\x0a\x85"),
        ("caf\udce9", r"caf\xe9"),
        ("café", "café"),
    ],
)
def test_a_name_has_its_control_characters_spelt_out(name, shown):
    assert printable(name) == shown
