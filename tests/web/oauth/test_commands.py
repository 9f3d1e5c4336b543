from typer.testing import CliRunner

from tests.support.command_line import app as command_line
from tests.support.oauth import App
from tests.support.web import rpc


def test_the_owner_lists_shows_and_revokes_a_client_by_its_name(project, served, owner):
    def oauth(*arguments):
        result = CliRunner().invoke(command_line, ["oauth", *arguments, "--root", str(project.root)])
        assert result.exit_code == 0, result.output
        return result.stdout

    App(served.http(), name="\x1b[2J[bold]Stranger")
    app = App(served.http())
    tokens = app.connect(owner)
    heading, allowed, waiting = oauth("list").splitlines()
    assert heading.split()[:4] == ["ID", "NAME", "PRINCIPAL", "STATE"]
    assert allowed.split()[:6] == [app.id, "Claude", f"oauth-claude-{app.id[:4]}", "connected", "shared", "(write)"]
    assert waiting.split()[1:5] == ["[2J[bold]Stranger", "-", "waiting", "-"]
    shown = oauth("show", "claude")
    assert app.redirect_uri in shown
    assert "knowledge:write" in shown
    assert oauth("revoke", "claude", "--forget").startswith("Ended 1 connection of oauth-")
    assert served.http(tokens["access_token"]).post("/mcp", json=rpc()).status_code == 401
    assert app.refresh(tokens).json()["error"] == "invalid_client"
