"""The access services on a real database, with a clock that the test moves."""

import pytest

from sidecar.access.administration import Administration, flags_named
from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.access.tokens import Tokens
from sidecar.api.actors import OWNER, Role
from sidecar.audit.query import AuditFilter, AuditQuery
from sidecar.audit.write import Audit
from sidecar.config.settings import LocalAgents
from tests.support.postgres import state_at


class World:
    def __init__(self, path):
        self.now = 1_800_000_000.0
        self.state = state_at(path, lambda: self.now)
        self.audit = Audit(self.state)
        self.access = Access(self.state, self.audit)
        self.access.open()
        self.access.configure(LocalAgents.WRITE)
        services = (self.state, self.audit, self.access)
        self.sign_in = SignIn(*services)
        self.admin = Administration(*services)
        self.tokens = Tokens(*services)
        self.audit_query = AuditQuery(*services)

    def close(self):
        self.audit.flush()
        self.state.close()

    def local(self, name="claude"):
        return self.sign_in.as_local_agent(name, "window-1")

    def holder(self, name="bot", role=Role.AGENT, **flags_by_space):
        """A new principal with these grants, signed in with a new token."""
        self.admin.add_principal(OWNER, name, role)
        for space, flags in flags_by_space.items():
            self.admin.set_grant(OWNER, name, space, flags_named([flags]))
        return self.sign_in.with_token(self.tokens.create(OWNER, name).secret, "mcp", "window-1")

    def records(self, **wanted):
        return self.audit_query.latest(OWNER, AuditFilter(**wanted), 10_000)


@pytest.fixture
def world(tmp_path, new_database):
    world = World(new_database(tmp_path))
    yield world
    world.close()
