from sidecar.api.codec import from_json
from sidecar.api.status import DaemonStatus
from sidecar.cli.status import extras_in
from tests.support.project import wait_until


def lines_of(daemon):
    return {heading: line.plain for heading, line, _ in extras_in(from_json(DaemonStatus, daemon.status()))}


def test_status_has_a_line_for_each_thing_that_is_switched_on(project, start, tmp_path):
    daemon = start()
    assert lines_of(daemon) == {}

    project.git("init", "-q", "--bare", str(tmp_path / "notes.git"))
    daemon.configure(
        f"[http]\nlisten = '0'\n[knowledge]\nremote = '{tmp_path}/notes.git'\n[backup]\nfolder = '{tmp_path / 'kept'}'"
    )
    wait_until(lambda: "notes.git" in lines_of(daemon).get("Sync", ""))
    wait_until(lambda: len(lines_of(daemon)) == 3)
    lines = lines_of(daemon)
    assert list(lines) == ["Sync", "HTTP", "Backups"]
    assert lines["HTTP"] == f"{daemon.status()['http']['url']} · 0 MCP sessions"
    assert str(tmp_path / "kept") in lines["Backups"]
