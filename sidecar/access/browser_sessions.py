"""One-time links and browser sessions. A session ends with its token or its principal, and outlives the daemon.

Only hashes are kept, in a file that is this daemon's own. It is written only when a session begins or ends.
"""

import json
import logging
import secrets
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from sidecar.access.names import digest_of
from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.api.access import NewSignInLink, SignedOut, SignInLink, SignOutBrowsers
from sidecar.api.actors import NOBODY, Actor, Kind, Permission
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.errors import Unauthorized
from sidecar.files import replace_file
from sidecar.store.state.database import State, StateUnavailable

_log = logging.getLogger(__name__)

VIA = "web"
LINK_SECONDS = 5 * 60
SESSION_SECONDS = 7 * 24 * 3600
_MOST_FOR_A_PRINCIPAL = 20


@dataclass(frozen=True)
class _Session:
    name: str
    token_id: str | None
    holder: str
    ends_at: float

    @property
    def actor(self) -> Actor:
        return Actor(self.name, Kind.TOKEN if self.token_id else Kind.OWNER, VIA, self.holder, self.token_id)


class BrowserSessions:
    """The signed-in browsers. Safe in any thread; `new_link` and `actor_of` read memory only; the rest blocks."""

    def __init__(self, file: Path, state: State, audit: Audit, access: Access, sign_in: SignIn) -> None:
        self._file = file
        self.now = state.now
        self._audit = audit
        self._access = access
        self._sign_in = sign_in
        self._one_change = threading.Lock()
        self._links: dict[str, float] = {}
        self._sessions: dict[str, _Session] = {}

    def open(self) -> None:
        """A file that cannot be read only signs everybody out, as does one from when cookies reached other ports."""
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            saved = json.loads(self._file.read_bytes())["sessions"]
            self._sessions = {digest: _Session(**each) for digest, each in saved.items() if each["ends_at"] > 0}
        self._access.registry.changed.subscribe(self._forget_ended)

    @handler
    def new_link(self, call: Call, asked: NewSignInLink) -> SignInLink:
        self._access.require(call.actor, Permission.LOCAL, action="session.link")
        code, now = secrets.token_hex(24), self.now()
        for digest, ends_at in list(self._links.items()):
            if ends_at <= now:
                self._links.pop(digest, None)
        self._links[digest_of(code)] = now + LINK_SECONDS
        return SignInLink(f"/admin/sign-in?code={code}", LINK_SECONDS)

    def begin_by_link(self, code: str) -> str:
        """Uses the link up, and gives the secret of the new session."""
        if self._links.pop(digest_of(code), 0) <= self.now():
            raise Unauthorized("That link was used already or has expired; run `sidecar ui` for a new one.")
        session = self._new(Actor("owner", Kind.OWNER, VIA, _new_holder()))
        self._audit.note(Event(session.actor, "sign_in"))
        return self._begin(session)

    def begin_by_token(self, token: str) -> str:
        return self._begin(self._new(self._sign_in.with_token(token, VIA, _new_holder())))

    def actor_of(self, secret: str) -> Actor | None:
        """None unless the session is good now. Raises `StateUnavailable` if that cannot be told."""
        session = self._sessions.get(digest_of(secret))
        return session.actor if session and self._is_good(session) else None

    def end(self, secret: str) -> None:
        with self._one_change:
            kept = dict(self._sessions)
            session = kept.pop(digest_of(secret), None)
            self._keep(kept)
        self._audit.note(Event(session.actor if session else NOBODY, "sign_out"))

    @handler
    def end_all(self, call: Call, asked: SignOutBrowsers) -> SignedOut:
        with self._one_change:
            count = sum(each.ends_at > self.now() for each in self._sessions.values())
            self._links.clear()
            self._keep({})
        self._audit.note(Event(call.actor, "session.end_all", details={"sessions": count}))
        return SignedOut(count)

    def _new(self, actor: Actor) -> _Session:
        return _Session(actor.name, actor.token_id, actor.holder, self.now() + SESSION_SECONDS)

    def _begin(self, session: _Session) -> str:
        secret = secrets.token_hex(32)
        with self._one_change:
            own = [digest for digest, each in self._sessions.items() if each.name == session.name]
            oldest = own[: -_MOST_FOR_A_PRINCIPAL + 1]
            kept = {digest: each for digest, each in self._sessions.items() if digest not in oldest}
            self._keep(kept | {digest_of(secret): session})
        return secret

    def _is_good(self, session: _Session) -> bool:
        try:
            self._access.principal_of(session.actor)
        except Unauthorized:
            return False
        return session.ends_at > self.now()

    def _forget_ended(self) -> None:
        """So that enabling a principal again does not bring its sessions back."""
        with suppress(StateUnavailable), self._one_change:
            self._keep({digest: each for digest, each in self._sessions.items() if self._is_good(each)})

    def _keep(self, sessions: dict[str, _Session]) -> None:
        if sessions == self._sessions:
            return
        self._sessions = sessions
        try:
            saved = json.dumps({"sessions": {digest: asdict(each) for digest, each in sessions.items()}})
            replace_file(self._file, saved.encode(), mode=0o600)
        except OSError as error:
            _log.warning("Browser sessions will end with this daemon, since they cannot be saved: %s", error)
            with suppress(OSError):
                self._file.unlink()


def _new_holder() -> str:
    return f"browser-{secrets.token_hex(4)}"
