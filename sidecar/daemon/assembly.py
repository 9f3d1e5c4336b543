"""Builds the parts that need heavy libraries. The daemon imports this late, so that the first scan need not wait."""

from collections.abc import Sequence
from dataclasses import dataclass

from sidecar.access.rates import Rate
from sidecar.daemon.access_part import AccessPart
from sidecar.daemon.backup_part import BackupPart
from sidecar.daemon.dispatch_part import DispatchPart
from sidecar.daemon.hook_part import HookPart
from sidecar.daemon.inbox_part import InboxPart
from sidecar.daemon.knowledge_part import KnowledgePart
from sidecar.daemon.oauth_part import OAuthPart
from sidecar.daemon.offload_part import OffloadPart
from sidecar.daemon.pages_part import PagesPart
from sidecar.daemon.part import Core, Part
from sidecar.daemon.search_part import SearchPart
from sidecar.daemon.sync_part import SyncPart
from sidecar.daemon.telegram_part import TelegramPart
from sidecar.daemon.web_part import WebPart
from sidecar.daemon.work_part import WorkPart
from sidecar.tools.catalog import Catalog
from sidecar.tools.code import code_tools
from sidecar.tools.resources import BrainCollection


@dataclass(frozen=True)
class Assembly:
    parts: Sequence[Part]
    catalog: Catalog
    access: AccessPart


def assemble(core: Core) -> Assembly:
    access = AccessPart(core)
    offload = OffloadPart(core)
    knowledge = KnowledgePart(core, access)
    work = WorkPart(core, access, offload)
    dispatch = DispatchPart(core, access, work, knowledge)
    search = SearchPart(core)
    inbox = InboxPart(core, access, knowledge, work)
    oauth = OAuthPart(core, access)
    pages = PagesPart(core, access, search, knowledge, work, dispatch, inbox, oauth)
    parts = [
        *(access, search, offload, knowledge, work, dispatch, inbox, oauth, pages),
        HookPart(core, access, work, knowledge),
        SyncPart(core, access, knowledge),
        TelegramPart(core, access, inbox),
        BackupPart(core, access, knowledge),
    ]
    tools = [*code_tools(core.brains, [part.about_file for part in parts])]
    tools += [tool for part in parts for tool in part.tools()]
    collections = [BrainCollection(core.brains), *(each for part in parts for each in part.collections())]
    rate = Rate(lambda: core.settings.current.limits.local_calls_a_minute, "calls", "limits.local_calls_a_minute")
    catalog = Catalog(tools, collections, access.access, rate, work.notice_for)
    pages.watched = [*parts, WebPart(core, access, catalog, oauth, pages)]
    return Assembly(pages.watched, catalog, access)
