"""A backup from another system can name what Windows would put elsewhere."""

import json

import pytest

from tests.backup.archives import members_of, repack
from tests.support.project import ON_WINDOWS

pytestmark = pytest.mark.skipif(not ON_WINDOWS, reason="needs Windows")


def test_no_name_with_a_drive_or_a_colon_is_written(project, cli, tmp_path):
    outside = tmp_path / "outside"
    cli("init")
    cli("backup", tmp_path / "made.tar.gz")
    members = members_of(tmp_path / "made.tar.gz")
    contents = json.loads(members["contents.json"])
    contents["notes"]["folders"] += [outside.as_posix(), "why?"]

    for name in (f"notes/{outside.as_posix()}/x.md", "notes/10:30.md"):
        file = repack(members | {name: b"x"}, tmp_path / "odd.tar.gz", seal=True)
        assert "Windows cannot hold" in cli("restore", file, "--force", fails=True)
    cli("restore", repack(members | {"contents.json": json.dumps(contents).encode()}, file, seal=True), "--force")

    assert not outside.exists()
