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
