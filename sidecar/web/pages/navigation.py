"""The sections of the pages, and who is shown which."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sidecar.api.actors import Permission
from sidecar.web.pages.urls import HOME, url


@dataclass(frozen=True)
class Section:
    """`key` follows `g` in the shortcut that goes there."""

    title: str
    address: str
    icon: str
    key: str
    needs: Permission | None
    group: str = ""
    is_current: bool = False


_SECTIONS = (
    Section("Overview", HOME, "overview", "o", None),
    Section("Inbox", url("inbox"), "inbox", "i", Permission.READ),
    Section("Tasks", url("tasks"), "tasks", "t", Permission.READ_TASKS),
    Section("Notes", url("notes"), "notes", "n", Permission.READ),
    Section("Brains", url("brains"), "brains", "b", Permission.CODE),
    Section("Claims", url("claims"), "claims", "c", Permission.READ_TASKS),
    Section("Agents", url("agents"), "agents", "a", Permission.ADMIN, "Administration"),
    Section("Principals", url("principals"), "principals", "p", Permission.ADMIN, "Administration"),
    Section("Spaces", url("spaces"), "spaces", "s", Permission.ADMIN, "Administration"),
    Section("Tokens", url("tokens"), "tokens", "k", Permission.ADMIN, "Administration"),
    Section("OAuth clients", url("oauth-clients"), "clients", "u", Permission.ADMIN, "Administration"),
    Section("Audit log", url("audit"), "audit", "l", Permission.ADMIN, "Administration"),
)


def sections_for(may: Callable[[Permission], bool], path: str) -> list[Section]:
    here = "/".join(path.split("/")[:3])
    shown = (each for each in _SECTIONS if each.needs is None or may(each.needs))
    return [replace(each, is_current=each.address == here) for each in shown]
