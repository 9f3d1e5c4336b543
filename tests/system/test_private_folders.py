import os
import subprocess

import pytest

from sidecar.system.private_folders import make_private_folder
from tests.support.project import ON_WINDOWS


def test_the_folder_is_made_once_and_its_user_can_write_there(tmp_path):
    folder = tmp_path / "état"
    make_private_folder(folder)
    (folder / "key").write_text("secret")
    make_private_folder(folder, exist_ok=True)

    assert (folder / "key").read_text() == "secret"
    assert ON_WINDOWS or folder.stat().st_mode & 0o777 == 0o700
    for taken, exist_ok in ((folder, False), (folder / "key", True)):
        with pytest.raises(FileExistsError):
            make_private_folder(taken, exist_ok=exist_ok)


@pytest.mark.skipif(not ON_WINDOWS or "WINEPREFIX" in os.environ, reason="needs the access lists of a real Windows")
def test_on_windows_the_user_is_admitted_by_name_and_nothing_is_inherited(tmp_path):
    make_private_folder(tmp_path / "state")

    listed = subprocess.check_output(["icacls", "state"], cwd=tmp_path, encoding="oem").lower()

    assert f"\\{os.environ['USERNAME'].lower()}:(oi)(ci)(f)" in listed
    assert listed.count("(f)") == listed.count(":(") == 3
