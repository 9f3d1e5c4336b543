"""People keep their backups for years, so each format has a sample that every release must restore."""

import json

import pytest

from sidecar.backup.format import FORMAT
from tests.backup.archives import files_in, git, members_of
from tests.backup.make_sample import SOURCE, sample
from tests.support.postgres import sqlite_only


@sqlite_only
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_an_archive_of_each_format_restores_with_no_model_call(project, cli, start, ollama, number):
    project.write("cart.py", SOURCE)
    notes = project.location.notes_folder

    cli("restore", sample(number))

    assert {name: content for name, content in files_in(notes).items() if content} == {
        "latest": "team/kept.md",
        "team/edited.md": (b"Edited\r\non disk\r\n", 0),
        "team/kept.md": (b"As kept was committed.\n", 0),
    }
    assert git(notes, "show", "HEAD:team/deleted.md") == "As deleted was committed.\n"
    daemon = start()
    daemon.settle()
    assert "It does one plain job" in project.brain("cart.py")
    assert ollama.calls == []
    client = daemon.client()
    assert [task["title"] for task in client.call("list_tasks").json["tasks"]] == ["Count the stock"]
    assert client.call("get_document", path="team/edited.md").json["content"].startswith("Edited")
    assert daemon.command("audit.verify")["fault"] is None


def test_a_new_archive_has_every_key_that_earlier_readers_of_its_format_expect(original):
    def keys(archive):
        members = members_of(archive)
        header, contents, prose = (json.loads(members[name]) for name in names)
        return {
            (place, key)
            for place, fields in enumerate((header, header["history"], contents, contents["notes"], prose))
            for key in fields
        }

    names = ("sidecar-backup.json", "contents.json", "prose.jsonl")

    assert keys(original.archive) >= keys(sample(FORMAT))
