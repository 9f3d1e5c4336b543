import codecs
import json
import subprocess
import tomllib

import pytest

from sidecar.editors.formats.json_text import parse
from sidecar.editors.registry import EDITORS
from tests.support.project import paths_below

NAMES = [editor.name for editor in EDITORS]
BLOCK = "<!-- sidecar: begin -->"
OWN_HOOK = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}'
USERS_FILES = {
    ".mcp.json": '{\n    "mcpServers": {\n        "db": {"command": "db-server"}\n    }\n}\n',
    ".claude/settings.local.json": f'{{\n  "hooks": {{\n    "PreToolUse": [\n      {OWN_HOOK}\n    ]\n  }}\n}}\n',
    ".codex/config.toml": '# Café\nmodel = "big"  # mine\n\n[mcp_servers.db]\ncommand = "db"\n\n# Last\n[tui]\na = 1\n',
    ".codex/hooks.json": '{"hooks": {}}\n',
    ".gemini/settings.json": '// Café\n{\n\t"theme": "dark" /* mine */\n}\n',
    "opencode.jsonc": '{\n  "mcp": {\n    "db": {"type": "local", "command": ["db"]}, // mine\n  },\n}\n',
    ".cursor/mcp.json": '{"mcpServers":{"db":{"command":"db"}}}\n',
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n    "stop": [{"command": "./done.sh"}]\n  }\n}\n',
    ".vscode/mcp.json": '{\n  // Café\n  "servers": {}\n}\n',
    ".zed/settings.json": '// Folder-specific settings\n{\n  "tab_size": 2,\n}\n',
    "AGENTS.md": "# Café\n\nBe brief.\n",
    "GEMINI.md": "Be kind.\n",
}
SAVED_AS = {
    "plain": str.encode,
    "bom and crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1, no last line end": lambda text: text.rstrip().encode("latin-1"),
}


def write_users_files(project, save=str.encode):
    for name, text in USERS_FILES.items():
        project.write(name, save(text))


@pytest.mark.parametrize("name", NAMES)
def test_connecting_twice_is_once_and_disconnecting_leaves_no_file_or_folder(cli, name):
    before = cli.snapshot()
    assert "Created" in cli("connect", name)
    connected = cli.snapshot()
    assert "already connected" in cli("connect", name)
    assert cli.snapshot() == connected
    assert [each["name"] for each in cli.json("connect")["editors"] if each["connected"]] == [name]
    cli("disconnect", name)
    assert cli.snapshot() == before
    assert "was not connected" in cli("disconnect", name)


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_all_editors_come_and_go_and_the_bytes_are_restored(cli, project, saved_as):
    write_users_files(project, SAVED_AS[saved_as])
    (project.root / ".mcp.json").chmod(0o600)
    before = cli.snapshot()
    for name in NAMES:
        cli("connect", name)
    connected = cli.snapshot()
    assert all(connected[name] != before[name] and connected[name][1] == before[name][1] for name in USERS_FILES)
    if saved_as == "bom and crlf":
        contents = [connected[name][0] for name in USERS_FILES]
        assert all(each.startswith(codecs.BOM_UTF8) and each.count(b"\n") == each.count(b"\r\n") for each in contents)
    for name in NAMES:
        cli("disconnect", name)
    assert cli.snapshot() == before


@pytest.mark.parametrize("connects_again", [False, True])
def test_a_file_edited_since_loses_only_sidecars_part(cli, project, connects_again):
    def edit(text):
        for old, new in {"Café": "Tea", '"db"': '"pg"', "guard": "gate", "done": "end", "kind": "nice"}.items():
            text = text.replace(old, new)
        return text.replace("Folder-", "Project-")

    write_users_files(project)
    for name in NAMES:
        cli("connect", name)
    for name in USERS_FILES:
        project.write(name, edit(project.read(name)))
    for name in NAMES if connects_again else ():
        cli("connect", name, "--portable")
    for name in reversed(NAMES):
        cli("disconnect", name)
    assert {name: project.read(name) for name in USERS_FILES} == {name: edit(t) for name, t in USERS_FILES.items()}


def test_without_receipts_sidecars_part_is_found_by_its_marks(cli, project):
    project.write("AGENTS.md", "Mine.\n")
    for name in NAMES:
        cli("connect", name)
    (project.location.state / "connected.json").write_text("[")
    for name in NAMES:
        cli("disconnect", name)
    files = {name: content for name, (content, _) in cli.snapshot().items() if content and "sample" not in name}
    assert files == {"AGENTS.md": b"Mine.\n"}


def test_the_users_own_servers_and_hooks_stay_and_come_first(cli, project):
    write_users_files(project)
    cli("connect", "claude-code")
    assert list(json.loads(project.read(".mcp.json"))["mcpServers"]) == ["db", "sidecar"]
    own, ours = json.loads(project.read(".claude/settings.local.json"))["hooks"]["PreToolUse"]
    assert own == json.loads(OWN_HOOK)
    assert ours["hooks"][0]["command"].endswith("sidecar hook before-edit --editor claude-code")


def test_the_command_runs_with_no_path_and_the_repository_is_set_up(cli, project, ollama):
    output = cli("connect", "zed")
    command = parse(project.read(".zed/settings.json"))["context_servers"]["sidecar"]["command"]
    assert "sidecar mcp" in subprocess.run([command, "mcp", "-h"], env={}, capture_output=True, text=True).stdout
    assert project.location.set_up_marker.exists()
    assert (project.location.notes_folder / "shared").is_dir()
    assert ollama.url in (project.location.state / "remembered.json").read_text()
    assert "--portable" in output
    assert "Next: " in output


def test_each_file_that_git_would_commit_with_this_machines_path_is_named(cli, project):
    assert "stands in .mcp.json and .claude/settings.local.json." in cli("connect", "claude-code", "--dry-run")
    project.write(".gitignore", ".mcp.json\n")
    assert "stands in .claude/settings.local.json." in cli("connect", "claude-code", "--dry-run")


def test_a_folder_with_an_instruction_files_name_is_passed_over(cli, project):
    project.write(".clinerules/style.md", "Be kind.\n")

    assert "Would create AGENTS.md" in cli("connect", "zed", "--dry-run")


def test_a_teams_portable_files_are_not_given_this_machines_path(cli, project):
    for name in NAMES[:-1]:
        cli("connect", name, "--portable")
    project.commit()
    for name in NAMES[:-1]:
        assert "already connected" in cli("connect", name)
    assert json.loads(project.read(".mcp.json"))["mcpServers"]["sidecar"]["command"] == "sidecar"


def test_an_outdated_entry_gets_the_new_path_and_keeps_the_users_options(cli, project):
    entry = {"command": "/gone/sidecar", "args": ["mcp", "--as", "ada"], "env": {"A": "1"}}
    original = json.dumps({"mcpServers": {"sidecar": entry}})
    project.write(".mcp.json", original)
    project.write(".codex/config.toml", '[mcp_servers.sidecar]\ncommand = "/gone" # old\nargs = ["mcp", "--as", "x"]\n')
    cli("connect", "claude-code", "--portable")
    cli("connect", "codex", "--portable")
    assert json.loads(project.read(".mcp.json"))["mcpServers"]["sidecar"] == entry | {"command": "sidecar"}
    assert 'command = "sidecar" # old\nargs = ["mcp", "--as", "x"]\n' in project.read(".codex/config.toml")
    assert "named Sidecar before" in cli("disconnect", "claude-code")
    assert project.read(".mcp.json") == original


def test_servers_in_an_inline_toml_table_get_a_neighbour(cli, project):
    project.write(".codex/config.toml", 'mcp_servers = {db = {command = "db"}}\n')
    cli("connect", "codex")
    project.write(".codex/config.toml", project.read(".codex/config.toml") + "a = 1\n")
    assert list(tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]) == ["db", "sidecar"]
    cli("disconnect", "codex")
    assert tomllib.loads(project.read(".codex/config.toml")) == {"mcp_servers": {"db": {"command": "db"}}, "a": 1}


def test_a_dry_run_shows_the_changes_and_writes_nothing(cli, project):
    before = paths_below(project.root)
    output = cli("connect", "codex", "--dry-run")
    assert "Would create .codex/config.toml\n  +[mcp_servers.sidecar]" in output
    assert paths_below(project.root) == before
    cli("connect", "codex")
    connected = cli.snapshot()
    assert {file["action"] for file in cli.json("disconnect", "codex", "--dry-run")["files"]} == {"removed"}
    assert cli.snapshot() == connected


@pytest.mark.parametrize(
    ("editor", "name", "content", "reason"),
    [
        ("claude-code", ".mcp.json", '{\n"a": }', "not valid JSON (Expecting value, line 2)"),
        ("claude-code", ".mcp.json", "{} // why", "has a comment"),
        ("claude-code", ".mcp.json", '{"mcpServers": []}', "`mcpServers`, which is not an object"),
        ("claude-code", ".mcp.json", '{"mcpServers": {"sidecar": {"url": "x"}}}', "another server named"),
        ("cursor", ".cursor/hooks.json", '{"hooks": {"preToolUse": 3}}', "which is not a list"),
        ("codex", ".codex/config.toml", "a = ", "not valid TOML"),
        ("codex", "AGENTS.md", f"{BLOCK}\nMy own text.\n", "only one of the lines"),
        ("zed", ".zed/settings.json", b"\0\1\2\xff" * 9, "is not text"),
        ("zed", ".zed", "a file", "is not a folder"),
        ("opencode", ".opencode/plugins/sidecar.js", "// mine", "is not Sidecar's"),
    ],
)
def test_a_file_that_cannot_be_edited_is_left_alone_with_the_reason(cli, project, editor, name, content, reason):
    before = project.write(name, content).read_bytes()
    assert reason in cli("connect", editor, fails=True)
    assert (project.root / name).read_bytes() == before


def test_a_shared_block_stays_until_its_last_reader_goes(cli, project):
    project.write("AGENTS.md", "Mine.")
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    before = cli.snapshot()
    cli("connect", "codex")
    cli("connect", "claude-code")
    assert (project.root / "CLAUDE.md").is_symlink()
    assert "Claude Code reads it too" in cli("disconnect", "codex")
    assert project.read("AGENTS.md").count(BLOCK) == 1
    cli("disconnect", "claude-code")
    assert cli.snapshot() == before


def test_the_block_goes_where_the_editor_reads(cli, project):
    project.write("AGENTS.md", "Mine.\n")
    project.write(".gemini/settings.json", '{"context": {"fileName": ["NONE.md", "AGENTS.md"]}}')
    project.write(".rules", "Mine.\n")
    for name in ("claude-code", "gemini", "zed"):
        cli("connect", name)
    assert sorted(path.name for path in project.root.glob("*.md")) == ["AGENTS.md"]
    assert BLOCK in project.read("AGENTS.md")
    assert BLOCK in project.read(".rules")


def test_a_link_out_of_the_repository_is_not_followed(cli, project, tmp_path):
    (tmp_path / "outside.md").write_text("Mine.\n")
    (project.root / "AGENTS.md").symlink_to(tmp_path / "outside.md")
    assert "outside this repository" in cli("connect", "codex", fails=True)
    assert (tmp_path / "outside.md").read_text() == "Mine.\n"


def test_a_link_into_gits_own_files_is_not_followed(cli, project):
    (project.root / "AGENTS.md").symlink_to(".git/config")
    before = project.read(".git/config")
    assert "outside this repository" in cli("connect", "codex", fails=True)
    assert project.read(".git/config") == before


@pytest.mark.parametrize("name", ["claude-desktop", "windsurf"])
def test_user_wide_editors_get_a_snippet_that_names_the_root(cli, project, name):
    before = cli.snapshot()
    assert cli.json("connect", name)["mcpServers"]["sidecar"]["args"] == ["mcp", "--root", str(project.root)]
    assert cli.snapshot() == before


def test_a_misspelt_editor_is_wrong_usage(cli):
    assert "did you mean `cursor`?" in cli("connect", "curser", status=2)


@pytest.mark.parametrize("kind", ["shell", "python", "link", "hooks path", "husky"])
def test_an_existing_pre_commit_hook_still_decides_and_comes_back_as_it_was(cli, project, kind):
    script = "#!/bin/sh\necho the old hook ran >&2\nexit 1\n"
    name = {"link": "tools/check", "hooks path": "githooks/pre-commit", "husky": ".husky/pre-commit"}.get(kind)
    if kind == "python":
        script = "#!/usr/bin/env python3\nraise SystemExit('the old hook ran')\n"
    project.write(name or ".git/hooks/pre-commit", script).chmod(0o755)
    if kind == "link":
        (project.root / ".git/hooks/pre-commit").symlink_to("../../tools/check")
    if kind == "husky":
        project.write(".husky/_/pre-commit", "#!/bin/sh\nexec sh .husky/pre-commit\n").chmod(0o755)
    if kind in ("hooks path", "husky"):
        project.git("config", "core.hooksPath", "githooks" if kind == "hooks path" else ".husky/_")
    before = cli.snapshot()
    cli("connect", "git")
    assert "already connected" in cli("connect", "git")
    done = subprocess.run(["git", "commit", "--allow-empty", "-m", "x"], cwd=project.root, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"the old hook ran\n")
    assert "hook pre-commit" in project.read(name if kind in ("hooks path", "husky") else ".git/hooks/pre-commit")
    cli("disconnect", "git")
    assert cli.snapshot() == before


def test_hooks_that_other_repositories_share_are_left_alone(cli, project, tmp_path):
    project.git("config", "core.hooksPath", str(tmp_path / "shared-hooks"))
    assert "outside this repository" in cli("connect", "git", fails=True)
    assert not (tmp_path / "shared-hooks").exists()


def test_an_earlier_hook_that_goes_by_its_name_and_its_neighbours_still_runs(cli, project):
    project.write("tools/run", '#!/bin/sh\n. "$(dirname "$0")/$(basename "$0").rules"\n').chmod(0o755)
    project.write(".git/hooks/pre-commit.rules", "echo refused >&2; exit 1\n")
    (project.root / ".git/hooks/pre-commit").symlink_to("../../tools/run")
    cli("connect", "git")
    done = subprocess.run(["git", "commit", "--allow-empty", "-m", "x"], cwd=project.root, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"refused\n")
    assert [path.name for path in project.root.glob(".git/*hooks*")] == ["hooks"]


def test_an_earlier_hook_in_the_worktree_sees_no_new_files(cli, project):
    script = "#!/usr/bin/env python3\nimport os\nos.system('git add -A')\n"
    project.write("githooks/pre-commit", script).chmod(0o755)
    project.git("config", "core.hooksPath", "githooks")
    cli("connect", "git")
    subprocess.run(["git", "commit", "-qm", "x", "--allow-empty"], cwd=project.root, check=True)
    committed = subprocess.check_output(["git", "ls-files", "githooks*"], cwd=project.root, text=True)
    assert committed.split() == ["githooks/pre-commit", "githooks/pre-commit.before-sidecar"]


def test_a_hook_whose_interpreter_only_lies_in_a_folder_called_sh_is_no_shell_script(cli, project):
    script = "#!/home/ash/venv/bin/python\nprint(1)\n"
    project.write(".git/hooks/pre-commit", script).chmod(0o755)
    cli("connect", "git")
    assert project.read(".git/hooks/pre-commit.before-sidecar") == script


@pytest.mark.parametrize(
    "command", ["./istio-sidecar hook before-edit", "sidecar hook before-edit && ./a", "./a; sidecar hook before-edit"]
)
def test_a_users_hook_that_resembles_sidecars_is_neither_replaced_nor_removed(cli, project, command):
    own = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}
    project.write(".codex/hooks.json", json.dumps(own))
    cli("connect", "codex")
    project.write(".codex/hooks.json", project.read(".codex/hooks.json") + "\n")
    cli("disconnect", "codex")
    assert json.loads(project.read(".codex/hooks.json")) == own


def test_two_editors_that_share_their_servers_through_a_link_can_both_leave(cli, project):
    project.write(".mcp.json", '{"mcpServers": {}}')
    (project.root / ".cursor").mkdir()
    (project.root / ".cursor/mcp.json").symlink_to("../.mcp.json")
    before = cli.snapshot()
    cli("connect", "claude-code")
    cli("connect", "cursor")
    cli("disconnect", "cursor")
    assert "sidecar" in project.read(".mcp.json")
    cli("disconnect", "claude-code")
    assert cli.snapshot() == before


def test_a_link_that_loops_is_left_alone(cli, project):
    (project.root / "AGENTS.md").symlink_to("AGENTS.md")
    assert "links that go round" in cli("connect", "zed", fails=True)
    assert (project.root / "AGENTS.md").is_symlink()
