import pytest

from sidecar.access.oauth.service import OAuth
from sidecar.api.actors import OWNER
from sidecar.api.oauth import (
    AuthorizationRequest,
    ChangeClient,
    DecideConsent,
    Level,
    ListClients,
    RevokeClient,
    Rights,
    ShowClient,
)
from sidecar.config.settings import OAuthSettings
from tests.access.conftest import routed
from tests.support.oauth import CALLBACK, CHALLENGE


class Server(OAuth):
    """The OAuth services of one daemon, with short ways through the usual steps."""

    resource = "https://brain.example/mcp"

    def __init__(self, world):
        self.current = OAuthSettings()
        super().__init__(world.state, world.audit, world.access, lambda: self.current)
        self.decide = routed(world, self.consent, decide=DecideConsent).decide
        self.clients = routed(
            world, self.clients, listed=ListClients, report=ShowClient, change=ChangeClient, revoke=RevokeClient
        )

    def register(self, name="Claude", uri=CALLBACK, scope=None):
        return self.registrations.register(name, [uri], scope, with_secret=False)[0]

    def allow(self, client, rights=None, scope=None, actor=OWNER):
        """The client as it is afterwards, and its code."""
        authorization = AuthorizationRequest(client.id, CHALLENGE, scope=scope)
        code = self.decide(actor, authorization, self.resource, rights or Rights({"shared": Level.WRITE})).code
        return self.registrations.client(client.id), code

    def connect(self, client=None, **consent):
        client, code = self.allow(client or self.register(), **consent)
        return client, self.exchange.redeem(client, code, self.resource)

    def refresh(self, client, pair, scopes=None):
        return self.exchange.refresh(client, pair.refresh_token, self.resource, scopes or pair.scopes)

    def actor(self, pair):
        return self.bearers.identify(pair.access_token, self.resource)


@pytest.fixture
def oauth(world):
    return Server(world)


@pytest.fixture
def other_daemon(world):
    """The services of a second daemon on the same database."""
    other = type(world)(world.state.path)
    yield Server(other)
    other.close()
