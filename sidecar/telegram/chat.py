"""The chat with one reader, as the sender and the buttons both see it, and whose rights apply in it."""

from dataclasses import dataclass

from sidecar.api.actors import Actor, Kind
from sidecar.telegram.api import BotApi
from sidecar.telegram.sent_records import Notices, Reader
from sidecar.telegram.services import BotServices

VIA = "telegram"


@dataclass(frozen=True)
class Chat:
    api: BotApi
    reader: Reader
    notices: Notices
    services: BotServices

    def actor(self) -> Actor | None:
        """None while the reader's principal cannot act.

        One that signs in by token acts on the strength of one, so revoking them all closes the chat too.
        """
        directory = self.services.access.registry.current
        principal = directory.principal(self.reader.principal)
        if principal is None or not principal.enabled:
            return None
        if principal.kind is not Kind.TOKEN:
            return Actor(principal.name, principal.kind, VIA)
        own = (each for each in directory.tokens.values() if each.principal == principal.name)
        token = next((each for each in own if each.state_at(self.services.state.now()) == "active"), None)
        return Actor(principal.name, principal.kind, VIA, token_id=token.id) if token else None
