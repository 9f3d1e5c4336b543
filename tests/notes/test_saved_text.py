"""A note is read in the encoding in which it was saved."""

import pytest

from sidecar.notes.storage.encoding import SavedText


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# Notiz\n\nÜbergabe an Jörg.\n", "latin-1"),
        ("ação não\n", "latin-1"),
        ("Größe\n", "utf-8"),
        ("# Заметка\n\n— Этот сервер перезапускается каждую ночь, и это нормально.\n", "cp1251"),
    ],
)
def test_a_short_note_is_read_in_its_own_encoding(text, encoding):
    assert SavedText.of(text.encode(encoding)).text == text


def test_a_character_with_two_spellings_keeps_the_one_that_it_was_saved_in():
    name = b"\xfb\xfc" + "橋さんは、データベースの設定を確認してから作業を始めます。\n".encode("cp932")
    assert name.decode("cp932").encode("cp932") != name
    note = SavedText.of(name + b"Old\n" + name)
    assert note.edited("Old", "Newer").to_bytes() == name + b"Newer\n" + name
    assert note.appended("More\n").to_bytes() == name + b"Old\n" + name + b"More\n"
