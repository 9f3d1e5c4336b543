"""Members of one team on one PostgreSQL project: as services on a shared clock, or as daemons in their own clones."""

import contextlib

import tomli_w

from tests.support.postgres import new_project, shared_database
from tests.support.project import wait_until
from tests.tasks.world import WorkWorld


class Team(contextlib.ExitStack):
    def __init__(self, server, folder):
        super().__init__()
        self.server = server
        self.project = new_project()
        self._folder = folder
        self._members = []

    def member(self, name, url=None):
        """The services of `<name>@pc`. Asked for again, they are those of that member's next daemon."""
        path = shared_database(self._folder / name, url or self.server.url, self.project, f"{name}@pc")
        world = self.enter_context(contextlib.closing(WorkWorld(path.parent)))
        world.now = self._members[0].now if self._members else world.now
        self._members.append(world)
        wait_until(lambda: world.state.is_current)
        return world

    def pass_time(self, seconds):
        for world in self._members:
            world.now += seconds

    def settings(self, name, url=None):
        return {"state": {"url": url or self.server.url, "project": self.project, "member": f"{name}@pc"}}

    def enrol(self, checkout, name, url=None):
        checkout.location.make_state_folder()
        (checkout.location.state / "config.toml").write_text(tomli_w.dumps(self.settings(name, url)))

    def sql(self, statements):
        return self.server.sql(statements, self.project)


def connected(daemon):
    wait_until(lambda: daemon.command("state.show")["usable"], 120)
    return daemon
