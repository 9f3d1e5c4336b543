from sidecar.cli.status import extras_in
from tests.support.project import wait_until


def test_status_has_a_line_for_each_thing_that_is_switched_on(project, start, tmp_path):
    daemon = start()
    assert extras_in(daemon.status()) == {}

    project.git("init", "-q", "--bare", str(tmp_path / "notes.git"))
    daemon.configure(
        f'[http]\nlisten = "0"\n[knowledge]\nremote = "{tmp_path}/notes.git"\n[backup]\nfolder = "{tmp_path}/kept"\n'
    )
    wait_until(lambda: "notes.git" in extras_in(daemon.status()).get("Sync", ""))
    wait_until(lambda: len(extras_in(daemon.status())) == 3)
    lines = extras_in(daemon.status())
    assert list(lines) == ["Sync", "HTTP", "Backups"]
    assert lines["HTTP"] == f"{daemon.status()['http']['url']} · 0 MCP sessions"
    assert f"{tmp_path}/kept" in lines["Backups"]
