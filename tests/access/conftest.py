"""The access services on a real database, with a clock that the test moves."""

import asyncio
from dataclasses import fields
from functools import partial
from types import SimpleNamespace

import pytest

from sidecar.access.administration import Administration
from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.access.tokens import Tokens
from sidecar.api import access as api
from sidecar.api.actors import OWNER, Role
from sidecar.api.audit import AuditFilter, ListAudit, ShowRecord, VerifyAudit
from sidecar.api.operation import Call
from sidecar.audit.operations import AuditOperations
from sidecar.audit.write import Audit
from sidecar.config.settings import LocalAgents
from sidecar.executors import close_executors
from sidecar.router import Router
from tests.support.postgres import state_at


def routed(world, feature, **operations):
    """A function for each operation, which runs it through a router. It takes the actor, then the fields in order."""
    router = Router([feature], world.access.admit)

    async def run(actor, asked):
        try:
            return await router.run(Call(actor, world.state.path.parent), asked)
        finally:
            await close_executors()

    def call(operation, actor, *values, **named):
        names = [each.name for each in fields(operation) if each.name != "seen"]
        return asyncio.run(run(actor, operation(**dict(zip(names, values, strict=False)), **named)))

    return SimpleNamespace(**{name: partial(call, operation) for name, operation in operations.items()})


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
        self.admin = routed(
            self,
            Administration(*services),
            principals=api.ListPrincipals,
            principal=api.ShowPrincipal,
            add_principal=api.AddPrincipal,
            change_principal=api.ChangePrincipal,
            spaces=api.ListSpaces,
            add_space=api.AddSpace,
            change_space=api.ChangeSpace,
            grants=api.ListGrants,
            set_grant=api.SetGrant,
            reset_grant=api.ResetGrant,
        )
        self.tokens = routed(
            self,
            Tokens(*services),
            listed=api.ListTokens,
            token=api.ShowToken,
            create=api.CreateToken,
            rotate=api.RotateToken,
            revoke=api.RevokeToken,
        )
        log = AuditOperations(self.state, self.audit)
        self.audit_query = routed(self, log, latest=ListAudit, record=ShowRecord, verify=VerifyAudit)

    def close(self):
        self.audit.flush()
        self.state.close()

    def local(self, name="claude"):
        return self.sign_in.as_local_agent(name, "window-1")

    def holder(self, name="bot", role=Role.AGENT, **flags_by_space):
        """A new principal with these grants, signed in with a new token."""
        self.admin.add_principal(OWNER, name, role)
        for space, flags in flags_by_space.items():
            self.admin.set_grant(OWNER, name, space, [flags])
        return self.sign_in.with_token(self.tokens.create(OWNER, name).token, "mcp", "window-1")

    def records(self, **wanted):
        return self.audit_query.latest(OWNER, AuditFilter(**wanted), 10_000)


@pytest.fixture
def world(tmp_path, new_database):
    world = World(new_database(tmp_path))
    yield world
    world.close()
