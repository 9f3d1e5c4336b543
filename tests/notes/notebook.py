"""The notes of a running daemon, from both sides: through an agent's tools, and as files with git."""

from typer.testing import CliRunner

from tests.support.command_line import app
from tests.support.project import Project, wait_until

# In two halves, so that no scanner takes this file for a leak.
GITHUB_TOKEN = "ghp" + "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Agent:
    def __init__(self, client):
        self.client = client

    def ask(self, tool, /, **arguments):
        result = self.client.call(tool, **arguments)
        assert not result.failed, result.text
        return result.json

    def refusal(self, tool, /, **arguments):
        result = self.client.call(tool, **arguments)
        assert result.failed, result.text
        return result.json

    def change(self, tool, path, **arguments):
        return self.ask(tool, **{"path": path, "commit_message": "Change", **arguments})

    def refused_change(self, tool, path, **arguments):
        return self.refusal(tool, **{"path": path, "commit_message": "Change", **arguments})

    def write(self, path, content, expected=None):
        return self.change("write_document", path, content=content, expected_git_commit=expected)["commit"]

    def get(self, path, **arguments):
        return self.ask("get_document", path=path, **arguments)

    def listed(self, **arguments):
        return [each["path"] for each in self.ask("list_documents", **arguments)["documents"]]

    def found(self, query, **arguments):
        return [hit["path"] for hit in self.ask("search_knowledge", query=query, **arguments)["hits"]]

    def history(self, path):
        return self.ask("document_history", path=path)["commits"]


class DaemonNotes(Agent):
    """The agent is `writer`. `disk` is the knowledge folder."""

    def __init__(self, daemon, folder):
        self.daemon = daemon
        self.disk = Project(folder)
        super().__init__(daemon.client(name="writer"))
        self.ask("list_spaces")

    def agent(self, name, where=None):
        return Agent(self.daemon.client(where, name=name))

    def holder(self, name, role="AGENT", **flags_by_space):
        """An agent that signs in with a token, and has these grants alone."""
        self.daemon.command("principal.add", name=name, role=role)
        for space, flags in flags_by_space.items():
            self.daemon.command("grant.set", name=name, space=space, flags=[flags])
        return Agent(self.daemon.client(token=self.daemon.command("token.create", name=name)["token"]))

    def command_line(self, *arguments):
        """What `sidecar` prints, without the cost of a process."""
        arguments = [*arguments, "--root", str(self.daemon.project.root)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    def restart(self, meanwhile=lambda: None):
        self.daemon.stop()
        meanwhile()
        self.daemon.start()
        self.client = self.daemon.client(name="writer")

    def log(self, form="%an: %s"):
        """Newest first."""
        return self.disk.git("log", f"--format={form}", check=False).splitlines()

    def wait_for_commit(self, line):
        wait_until(lambda: self.log()[:1] == [line])

    def is_clean(self):
        return self.disk.git("--no-optional-locks", "status", "--porcelain") == ""

    def problems(self):
        return " ".join(self.daemon.status()["problems"])

    def audited(self, action):
        records = self.daemon.command("audit.list", wanted={}, limit=1000)
        return [record for record in records if record["action"] == action]
