"""A limit counts text in UTF-8 on every way in, however that way escapes it."""

import json
from contextlib import closing

import pytest

from sidecar.client.socket import unescaped_size
from sidecar.errors import SidecarError
from tests.support.pages import visitor
from tests.support.web import HttpMcpClient

NOTE_BYTES = 48_000


def test_an_escape_counts_as_what_it_stands_for():
    for text in ("plain", "я" * 9, "连😀", "\x01\x7f\x80\u07ff\u0800", '"\n\\u0041\\\\', "\ud7ff\ue000"):
        assert unescaped_size(json.dumps(text).encode()) == len(text.encode()) + 2, text


def test_a_note_at_the_limit_is_saved_and_a_larger_one_is_refused_by_name(project, served):
    served.configure(f"[limits]\nnote_bytes = {NOTE_BYTES}\nmessage_bytes = {2 * NOTE_BYTES}\n")
    served.daemon.restart()
    served.configure(f"[limits]\nnote_bytes = {NOTE_BYTES}\nmessage_bytes = {2 * NOTE_BYTES}\n")
    clients = {"proxy": project.proxy(), "http": HttpMcpClient(served.http(served.token))}
    with closing(visitor(served.daemon)) as owner:
        for number, letter in enumerate("я😀\x01\n"):
            full = letter * (NOTE_BYTES // len(letter.encode()))
            served.daemon.command("notes.write", path=f"cli{number}.md", content=full, commit_message="Write")
            with pytest.raises(SidecarError, match=r"limits\.note_bytes"):
                served.daemon.command("notes.write", path="over.md", content=full + "x", commit_message="Write")
            typed = full.replace("\n", "\r\n")
            assert "Saved as" in owner.submit("/notes/new", path=f"page{number}.md", content=typed)
            assert "limits.note_bytes" in owner.submit("/notes/new", 400, path="over.md", content=typed + "x")
            for name, client in clients.items():
                change = {"path": f"{name}{number}.md", "commit_message": "Write"}
                assert "limits.note_bytes" in client.call("write_document", content=full + "x", **change).text
                assert not client.call("write_document", content=full, **change).failed
    assert "limits.message_bytes" in clients["proxy"].call("get_brain", paths=["я" * NOTE_BYTES]).text
