"""Builds the OAuth services. They keep nothing in memory, so daemons that share a database agree on every token."""

from collections.abc import Callable

from sidecar.access.administration import Administration
from sidecar.access.oauth.clients import Clients
from sidecar.access.oauth.consent import Consent
from sidecar.access.oauth.registration import Registrations
from sidecar.access.oauth.tokens import Bearers, TokenExchange
from sidecar.access.permissions import Access
from sidecar.audit.write import Audit
from sidecar.config.settings import OAuthSettings
from sidecar.store.state.database import State


class OAuth:
    def __init__(self, state: State, audit: Audit, access: Access, settings: Callable[[], OAuthSettings]) -> None:
        administration = Administration(state, audit, access)
        self.settings = settings
        self.registrations = Registrations(state, settings)
        self.consent = Consent(state, audit, access, administration, self.registrations)
        self.exchange = TokenExchange(state, audit, access, settings)
        self.bearers = Bearers(state, audit, access)
        self.clients = Clients(state, audit, access, administration)
