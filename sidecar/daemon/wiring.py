"""Builds every feature and hands each what it needs. The daemon imports this late, so the first scan need not wait."""

import logging
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack
from typing import Any

from sidecar.access.administration import Administration
from sidecar.access.browser_sessions import BrowserSessions
from sidecar.access.oauth.service import OAuth
from sidecar.access.permissions import Access
from sidecar.access.rate_limit import Rate
from sidecar.access.sign_in import SignIn
from sidecar.access.tokens import Tokens
from sidecar.audit.operations import AuditOperations
from sidecar.audit.write import Audit
from sidecar.backup.operations import BackupOperations, BackupService
from sidecar.backup.swap import finish_interrupted
from sidecar.claims.leases import Leases
from sidecar.claims.notices import ClaimNotices
from sidecar.claims.transaction import Transactions
from sidecar.client.hook import claimed_until_file
from sidecar.config.settings import Settings
from sidecar.context.concerns import ConcernsReader
from sidecar.context.file_answer import FileAnswers
from sidecar.context.operations import ContextOperations
from sidecar.daemon.core import Core
from sidecar.daemon.database import Database
from sidecar.daemon.status import FeatureStatus
from sidecar.dispatch.agents import Agents
from sidecar.dispatch.dispatcher import Dispatcher
from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.operations import DispatchOperations
from sidecar.executors import Executor
from sidecar.greeting import Greeting
from sidecar.hooks.code_changes import CodeChanges
from sidecar.hooks.operations import HookOperations
from sidecar.impact.operations import ImpactOperations
from sidecar.impact.worktrees import Worktrees
from sidecar.inbox.items import ProposalItems, TaskItems
from sidecar.inbox.operations import Inbox
from sidecar.mcp.catalog import Catalog
from sidecar.mcp.resources import BrainCollection, NoteCollection
from sidecar.model.first_contact import FirstContact
from sidecar.notes.operations import NoteOperations
from sidecar.notes.service import Notes
from sidecar.offload.operations import OffloadOperations
from sidecar.router import Router
from sidecar.search.service import Search
from sidecar.symbols.operations import SymbolOperations
from sidecar.symbols.questions import Questions
from sidecar.symbols.service import Symbols
from sidecar.tasks.operations import TaskOperations
from sidecar.tasks.service import LeaseTimer, Work
from sidecar.team.membership import state_for
from sidecar.telegram.runner import Telegram
from sidecar.telegram.services import BotServices
from sidecar.web.server import WebServer
from sidecar.web.services import WebServices
from sidecar.work.dispatch.worker import Services

_log = logging.getLogger(__name__)


class Features:
    """Make it on the event loop. A new feature is built here, and its handlers join `operations`."""

    def __init__(self, core: Core) -> None:
        location, main, model, brains = core.location, core.location.main, core.model, core.brains
        # First, since any feature would open half of a restore.
        if finish_interrupted(location):
            _log.warning("Finished a restore that was interrupted")

        def settings() -> Settings:
            return core.settings.current

        self._core = core
        self._state = state = state_for(location, settings().state)
        audit = Audit(state)
        self._access = access = Access(state, audit)
        self.sign_in = sign_in = SignIn(state, audit, access)
        self._database = Database(core.settings, state, audit, access, sign_in)
        administration = Administration(state, audit, access)
        oauth = OAuth(state, audit, access, lambda: settings().oauth)
        self._sessions = BrowserSessions(location.state / "sessions.json", state, audit, access, sign_in)

        self._symbols = symbols = Symbols(brains, core.indexes.symbols)
        self._search = search = Search(brains, core.indexes.search, access, symbols.tables.table)
        self._notes = notes = Notes(location, core.settings.loaded, state, access, audit, brains)
        transactions = Transactions(state, audit, access, Leases(state.member.site), settings)
        work = Work(transactions, location.state / "task-reads.jsonl")
        self._lease_timer = LeaseTimer(work)
        self._notices = ClaimNotices(state, work.claims, work.lost_leases, claimed_until_file(location))
        for_workers = Services(location, settings, access, model, brains, notes)
        self._agents = Agents(state, audit, access, administration)
        self._dispatcher = dispatcher = Dispatcher(for_workers, work, self._agents, JobRecords(state, audit))
        questions = Questions(brains, symbols, access)
        answers = FileAnswers(brains, questions, ConcernsReader(notes.reader, work))
        self._offload = OffloadOperations(main, settings, model, brains, access, self._notices.check_save)
        worktrees = Worktrees(symbols, settings)
        self._hooks = HookOperations(main, access, sign_in, work, notes.reader, CodeChanges(brains, symbols, worktrees))
        self._backup = BackupService(location, core.load, state, access, audit, notes.worker)

        self._inbox = inbox = Inbox(ProposalItems(notes.proposals, access), TaskItems(work), state, access.registry)
        for_bot = BotServices(state, access, audit, inbox, state.member.site, main, Router([inbox], access.admit))
        self._telegram = telegram = Telegram(for_bot, core.load)

        operations = [
            ContextOperations(answers),
            search,
            SymbolOperations(questions),
            ImpactOperations(brains, symbols, worktrees, notes.reader, work, access),
            self._offload,
            *NoteOperations(notes, telegram.tells_of).handlers,
            TaskOperations(work),
            work.editor,
            work.decisions,
            work.claims,
            DispatchOperations(dispatcher, access),
            administration,
            Tokens(state, audit, access),
            self._sessions,
            oauth.clients,
            oauth.consent,
            AuditOperations(state, audit),
            inbox,
            self._hooks,
            BackupOperations(self._backup),
            self._database,
        ]
        router = Router(operations, access.admit)
        rate = Rate(lambda: settings().limits.local_calls_a_minute, "calls", "limits.local_calls_a_minute")
        resources = (BrainCollection(brains), NoteCollection(notes))
        model_contact = FirstContact(model, location.model_marker)
        self.catalog = Catalog(router, resources, access, rate, model_contact, self._notices.notice_for)
        for_web = WebServices(
            location=location,
            settings=settings,
            problems=lambda: self.status.problems(),
            operations=router,
            catalog=self.catalog,
            state=state,
            audit=audit,
            access=access,
            sign_in=sign_in,
            oauth=oauth,
            sessions=self._sessions,
            model=model,
            brains=brains,
            answers=answers,
            knowledge=notes,
            work=work,
            inbox=inbox,
        )
        self.web = WebServer(for_web, core.load)
        self.status: FeatureStatus = FeatureStatus(
            core.settings, self._database, search, symbols, notes, work, dispatcher, telegram, self._backup, self.web
        )
        self.router = Router([*operations, self.web], access.admit)

    async def open(self, stack: AsyncExitStack) -> None:
        """Called before any client sees a feature. They close in reverse."""
        await Executor.DAEMON.run(self._database.open)
        closing = (self._database, self._search, self._symbols, self._offload, self._notes.worker, self._notices)
        for feature in (*closing, self._backup):
            stack.push_async_callback(feature.close)
        await Executor.NOTES.run(self._notes.worker.find_private_spaces)
        await Executor.DISPATCH.run(self._agents.open)
        await Executor.ACCESS.run(self._sessions.open)

    def configure(self) -> None:
        """Called before the background work begins, and again whenever the settings or the set-up change."""
        settings, set_up = self._core.settings.current, self._core.brains.is_set_up
        self._access.configure(settings.access.local_agents)
        self._notes.configure(self._core.settings.loaded, set_up=set_up)
        self._lease_timer.wake()
        self._dispatcher.nudge()
        self._telegram.configure(settings)
        self._backup.configure(settings, set_up=set_up)
        self.web.configure(settings)

    def background(self) -> Iterator[Coroutine[Any, Any, None]]:
        """Work that is cancelled when the daemon stops."""
        yield from (self._database.run(), self._search.run(), self._symbols.run())
        if self._state.is_usable:
            yield from (self._notes.run(), self._lease_timer.run(), self._dispatcher.run())
        yield from (self._inbox.run(), self._telegram.run(), self._backup.run(), self.web.run())

    def proxy_came(self, greeting: Greeting) -> None:
        """One that reconnects keeps its `holder`, and may come before its old connection is gone."""
        self._lease_timer.proxy_came(greeting.holder)
        self._hooks.proxies.came(greeting)

    def proxy_went(self, greeting: Greeting) -> None:
        """It is not called when the daemon stops, which the proxy outlives."""
        self._lease_timer.proxy_went(greeting.holder)
        self._hooks.proxies.went(greeting.holder)
