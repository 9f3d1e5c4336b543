"""What the daemon hands to the HTTP server. It imports no web library, since those load only when a port opens."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from sidecar.access.browser_sessions import BrowserSessions
from sidecar.access.oauth.service import OAuth
from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.audit.write import Audit
from sidecar.brains.service import Brains
from sidecar.client.location import Location
from sidecar.config.settings import Settings
from sidecar.context.file_answer import FileAnswers
from sidecar.inbox.operations import Inbox
from sidecar.mcp.catalog import Catalog
from sidecar.model.service import Model
from sidecar.notes.service import Notes
from sidecar.router import Router
from sidecar.store.state.database import State
from sidecar.tasks.service import Work


@dataclass(frozen=True, kw_only=True)
class WebServices:
    """`problems` gives what is wrong with the settings and with each of the daemon's features."""

    location: Location
    settings: Callable[[], Settings]
    problems: Callable[[], Awaitable[list[str]]]
    access: Access
    sessions: BrowserSessions
    model: Model
    brains: Brains
    answers: FileAnswers
    knowledge: Notes
    work: Work
    inbox: Inbox
    operations: Router
    catalog: Catalog
    oauth: OAuth
    sign_in: SignIn
    state: State
    audit: Audit
