"""What git and other users see of brains, and how brains from CodeBrain or an earlier default are taken over."""

import tomllib

import pytest

from sidecar.brains.set_up import clean, set_up
from sidecar.config.load import load_settings
from sidecar.git.exclude import hide_notes, show_notes
from tests.brains.test_brain_files import EDITED, SOURCE, foreign_brain
from tests.support.project import wait_until

OLD_BLOCK = "# Sidecar: begin\n?*.brain\n/.brain/*\n!/.brain/context.md\n# Sidecar: end\n"
USERS_FILES = {
    ".brain/files/todo.txt": "Mine.",
    ".brain/knowledge/x.md": "A note.",
    ".models/[a] b.py.brain": "weights",
    "bot/empty.brain": "",
    "bot/net.brain": "weights",
    "bot/net.py.brain": "weights",
    "bot/zeros.brain": "\0" * 64,
}


def untracked(project):
    names = project.git("ls-files", "-oz", "--exclude-standard").split("\0")
    return sorted(set(names) - {"", ".brain/context.md", "sidecar.toml"})


def others_can_read(project, place):
    file = project.root / place
    folders = [folder for folder in file.parents if project.root in folder.parents]
    return bool(file.stat().st_mode & 0o044) and all(folder.stat().st_mode & 0o011 for folder in folders)


@pytest.mark.parametrize("placement", ["mirror", "beside", "none"])
def test_git_sees_the_users_own_files_and_nothing_changes_them(project, start, placement):
    project.write("sidecar.toml", f'brains.placement = "{placement}"')
    project.write("bot/net.py", SOURCE)
    project.write("pyproject.toml", '[build-system]\nbuild-backend = "hatchling.build"\n')
    project.write("bot/Loud.PY", EDITED)
    project.commit()
    project.write(".git/info/exclude", f"*.log\n{OLD_BLOCK}")
    early = {name: text for name, text in USERS_FILES.items() if "knowledge" not in name}
    for name, text in early.items():
        project.write(name, text)
    daemon = start()
    daemon.command("scan", paths=["."], force=True)
    assert untracked(project) == sorted(early)
    assert "prose: fresh" in daemon.client().get_brain("bot/net.py")

    late = {**USERS_FILES, "bot/Loud.PY.brain": "weights", "new/late.py.brain": "weights"}
    for name in late.keys() - early.keys():
        project.write(name, late[name])
    wait_until(lambda: untracked(project) == sorted(late))

    daemon.stop()
    clean(project.location)
    assert {name: project.read(name) for name in untracked(project)} == late
    assert ".brain" not in project.read(".git/info/exclude").replace("/.brain/exclude-from-hatch.pyd", "")


def test_siblings_move_in_every_worktree_with_no_model_call_unless_git_tracks_them(project, start, ollama):
    project.write("src/cart.py", SOURCE)
    project.write("src/kept.py", EDITED)
    project.commit()
    other = project.add_worktree("../other")
    daemon = start()
    daemon.configure('brains.placement = "beside"')
    daemon.settle()
    daemon.settle(other)
    daemon.stop()
    project.git("add", "-f", "src/kept.py.brain")
    project.write(".git/info/exclude", OLD_BLOCK)
    (project.location.state / "config.toml").unlink()
    ollama.calls.clear()

    daemon.start()

    mirrored = [".brain/files/src/cart.py.brain", ".brain/files/src/kept.py.brain"]
    wait_until(lambda: other.brains() == mirrored and project.read(".git/info/exclude") == "")
    assert project.brains() == [*mirrored, "src/kept.py.brain"]
    assert untracked(project) == untracked(other) == []
    assert "prose: fresh" in other.brain("src/cart.py")
    assert ollama.calls == []

    project.write("src/kept.py", "def renamed():\n    pass\n")
    daemon.command("scan", paths=["."], force=False)
    assert "`renamed`" in project.read("src/kept.py.brain")


@pytest.mark.parametrize(
    "saved",
    [
        None,
        b"",
        b'# Ours\nbrains.exclude = ["x"]',
        b'\xef\xbb\xbf# Ours\r\n[brains]\r\nexclude = ["x"]\r\n',
        b'# Ours\nbrains = { exclude = ["x"] }\n',
        b'# Ours, caf\xe9\n[ollama]\nmodel = "m"\n# brains.placement = "mirror"\n',
        '# Ours\n[brains]\nexclude = ["x"]\n'.encode("utf-16"),
    ],
)
def test_codebrains_siblings_set_the_placement_and_the_other_settings_stay(project, saved):
    project.write(".gitignore", "*.brain\n")
    project.write("cart.py", SOURCE)
    project.write("cart.py.brain", foreign_brain("qwen2.5-coder:7b"))
    if saved is not None:
        project.write("sidecar.toml", saved)
    before = load_settings(project.location, {}).settings

    assert "beside" in set_up(project.location, before).notice

    after = load_settings(project.location, {}).settings
    assert after.model_dump() == before.model_dump() | {"brains": before.brains.model_dump() | {"placement": "beside"}}
    assert set_up(project.location, after).notice is None


@pytest.mark.parametrize(("sibling", "variables"), [("weights", {}), (None, {"SIDECAR_BRAINS_PLACEMENT": "mirror"})])
def test_neither_a_users_file_nor_codebrain_against_a_setting_sets_the_placement(project, sibling, variables):
    project.write("cart.py", SOURCE)
    project.write("cart.py.brain", sibling or foreign_brain("qwen2.5-coder:7b"))

    set_up(project.location, load_settings(project.location, variables).settings)

    assert tomllib.loads(project.read("sidecar.toml")) == {}


def test_a_daemon_that_starts_before_up_stays_beside_codebrain_and_hides_only_its_own(project, start, home):
    project.write("cart.py", SOURCE)
    project.write("tax.py", EDITED)
    project.commit()
    other = project.add_worktree("../other")
    set_up(project.location, load_settings(project.location, {}).settings)
    project.write("cart.py.brain", foreign_brain("qwen2.5-coder:7b"))

    daemon = start(set_up=False)
    daemon.sync(other)

    assert project.brains() == ["cart.py.brain", "tax.py.brain"]
    assert other.summarised() == ["cart.py", "tax.py"]
    assert (untracked(project), untracked(other)) == (["cart.py.brain"], [])

    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("*.brain\n")
    wait_until(lambda: untracked(project) == [])
    (home / ".config/git/ignore").unlink()
    project.write("cart.py", EDITED)
    project.wait_for_brain("cart.py", "`count`")
    wait_until(lambda: untracked(project) == [])


def test_naming_the_default_placement_moves_brains_that_had_stayed_beside_codebrain(project, start):
    project.write("cart.py", SOURCE)
    project.write("tax.py", EDITED)
    set_up(project.location, load_settings(project.location, {}).settings)
    project.write("cart.py.brain", foreign_brain("qwen2.5-coder:7b"))
    daemon = start(set_up=False)
    assert (project.root / "tax.py.brain").exists()

    daemon.configure('brains.placement = "mirror"\n')

    assert not (project.root / "tax.py.brain").exists()
    assert (project.root / ".brain/files/tax.py.brain").exists()


def test_notes_that_the_old_block_hid_stay_hidden_until_they_have_moved(project):
    project.write(".git/info/exclude", OLD_BLOCK)
    project.write(".brain/knowledge/x.md", "Private.")
    location = project.location

    clean(location)
    hide_notes(location.common_dir, ".brain/knowledge")
    assert untracked(project) == []

    show_notes(location.common_dir, ".brain/knowledge")
    assert untracked(project) == [".brain/knowledge/x.md"]


def test_a_brain_is_no_more_readable_than_its_source(project, start, placement):
    for name in ("open.py", "closed.py", "group.py", "closed/deep/a.py", "later.py", "later/a.py"):
        project.write(name, SOURCE)
    for name, mode in {"closed.py": 0o600, "group.py": 0o640, "closed": 0o700}.items():
        (project.root / name).chmod(mode)
    start().settle()
    places = project.brains()
    assert len(places) == 6

    def readable():
        return [place.removeprefix(".brain/files/") for place in places if others_can_read(project, place)]

    assert readable() == ["later.py.brain", "later/a.py.brain", "open.py.brain"]
    (project.root / "later.py").chmod(0o600)
    (project.root / "later").chmod(0o700)
    wait_until(lambda: readable() == ["open.py.brain"])
