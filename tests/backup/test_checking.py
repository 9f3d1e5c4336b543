import gzip
import json
import re
import sqlite3
import zlib
from contextlib import suppress

import pytest

from sidecar.backup.verify import check
from sidecar.errors import SidecarError
from tests.backup.archives import members_of, repack, with_state_changed
from tests.support.project import ON_WINDOWS, paths_below


def refusal(file):
    with pytest.raises(SidecarError) as raised:
        check(file, lambda *_: None)
    return str(raised.value)


def edited(data, **fields):
    return json.dumps(json.loads(data) | fields).encode()


def test_a_backup_is_checked_without_a_change_to_the_repository(original, project, cli):
    assert cli.json("backup", "--check", original.archive) == original.summary
    assert not project.location.state.exists()


def test_a_cut_or_a_flipped_bit_anywhere_is_noticed(original, tmp_path):
    def is_the_same_content(data):
        """A few bits make no difference, such as which of many zeros a match points to."""
        with suppress(EOFError, OSError, zlib.error):
            return gzip.decompress(data) == gzip.decompress(whole)

    whole = original.archive.read_bytes()
    file = tmp_path / "bad.tar.gz"
    for place in (*range(20, len(whole), len(whole) // 12), len(whole) - 1, len(whole) - 6):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]):
            file.write_bytes(data)
            if not is_the_same_content(data):
                assert re.search("damaged or was altered|not a Sidecar backup", refusal(file))


def test_a_foreign_or_missing_file_is_called_so(tmp_path):
    file = tmp_path / "other"
    assert "There is no file" in refusal(file)
    for data in (b"", b"Plain text.\n", gzip.compress(b"No tar.\n" * 200)):
        file.write_bytes(data)
        assert "is not a Sidecar backup" in refusal(file)
    assert "is not a Sidecar backup" in refusal(repack({"README": b"Hello"}, file))


def test_a_newer_format_or_schema_asks_for_an_upgrade(original, tmp_path):
    newer = repack({"sidecar-backup.json": b'{"format": 2}', "unknown": b""}, tmp_path / "format.tar.gz")
    later = with_state_changed(original.archive, tmp_path / "s.tar.gz", "UPDATE alembic_version SET version_num='9999'")

    assert "newer Sidecar (format 2, and this one knows up to 1); upgrade" in refusal(newer)
    assert "newer Sidecar (schema 9999" in refusal(later)


def test_a_member_that_was_changed_added_or_dropped_is_named(original, tmp_path):
    members = members_of(original.archive)
    file = tmp_path / "altered.tar.gz"

    def without(name):
        return {other: data for other, data in members.items() if other != name}

    added = without("contents.json") | {"notes/new.md": b"", "contents.json": members["contents.json"]}
    assert "edited.md is not as it was written" in refusal(repack(members | {"notes/team/edited.md": b"X"}, file))
    assert "notes/new.md is not as it was written" in refusal(repack(added, file))
    assert "notes/team/edited.md is missing" in refusal(repack(without("notes/team/edited.md"), file))
    assert "cut short" in refusal(repack(without("contents.json"), file))
    assert "goes on after" in refusal(repack(members | {"notes/late.md": b""}, file))


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("state.db", "its database"), ("history.pack", "cannot be rebuilt"), ("prose.jsonl", "its prose")],
)
def test_right_digests_do_not_vouch_for_a_broken_piece(original, tmp_path, name, complaint):
    members = members_of(original.archive)
    members[name] = members[name][: len(members[name]) // 2]

    assert complaint in refusal(repack(members, tmp_path / "broken.tar.gz", seal=True))


def test_a_full_disk_does_not_make_a_sound_archive_pass_for_a_damaged_one(original, monkeypatch):
    def full(_):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorname = "SQLITE_IOERR_SHMSIZE"
        raise error

    monkeypatch.setattr(sqlite3, "connect", full)

    assert "could not be checked (disk I/O error)" in refusal(original.archive)


def test_a_broken_audit_chain_fails_the_check_and_is_a_warning_in_a_restore(original, cli, tmp_path):
    file = with_state_changed(original.archive, tmp_path / "b.tar.gz", "UPDATE audit_head SET number = 99")

    assert "its tail was cut" in cli("backup", "--check", file, fails=True)
    assert "! The audit log does not verify: it ends at record" in cli("restore", file)


def test_nothing_in_an_archive_reaches_outside_the_knowledge_folder_or_into_its_git(original, project, cli, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    members = members_of(original.archive)
    listing = json.loads(members["contents.json"])["notes"]
    names = (
        "notes/../../../../../outside/x",
        f"notes/{outside}/x",
        f"{outside}/x",
        "notes/.GIT/hooks/x",
        "config.toml",
    )
    listings = (
        {"links": {"way": str(outside), "way/x": "y"}},
        {"links": {"way": str(outside)}, "folders": ["way/x"]},
        {"folders": [f"{outside}/x"]},
    )
    changes = [
        *({name: b"x"} for name in names),
        {"notes/way": str(outside), "notes/way/x": b"x"},
        {"sidecar-backup.json": edited(members["sidecar-backup.json"], sync_marks={f"{outside}/x": "x"})},
        *({"contents.json": edited(members["contents.json"], notes=listing | each)} for each in listings),
    ]

    for change in changes:
        file = repack(members | change, tmp_path / "odd.tar.gz", seal=True)
        refusal = cli("restore", file, fails=True)
        assert "damaged or was altered" in refusal or (ON_WINDOWS and "whose name Windows cannot hold" in refusal)

    assert paths_below(outside) == []
    assert {path.name for path in paths_below(project.location.state)} <= {"restoring.lock"}
