"""Principals with their grants, and spaces."""

from collections.abc import Callable
from functools import partial

from starlette.responses import Response

from sidecar.access.administration import Administration, flags_named
from sidecar.access.directory import CEILINGS, FLAGS
from sidecar.access.form_versions import FormVersions
from sidecar.access.tokens import Tokens
from sidecar.api.actors import Permission, Role
from sidecar.executors import Executor
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.paging import sheet_of_all
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url


class PrincipalPages:
    def __init__(self, administration: Administration, tokens: Tokens, versions: FormVersions) -> None:
        self._versions = versions
        self._administration = administration
        self._tokens = tokens

    def pages(self) -> list[Page]:
        return [
            page("/principals", self._list, Permission.ADMIN),
            action("/principals", self._add, Permission.ADMIN),
            page("/principals/{name}", self._show, Permission.ADMIN),
            action("/principals/{name}/change", self._change, Permission.ADMIN),
            action("/principals/{name}/switch", self._switch, Permission.ADMIN),
            action("/principals/{name}/grants", self._set_grants, Permission.ADMIN),
            action("/principals/{name}/reset", self._reset_grant, Permission.ADMIN),
            page("/spaces", self._spaces, Permission.ADMIN),
            action("/spaces", self._add_space, Permission.ADMIN),
            action("/spaces/change", self._change_space, Permission.ADMIN),
        ]

    async def _list(self, visit: PageRequest) -> Response:
        words = visit.line("q").casefold()
        found = [each for each in self._administration.principals(visit.actor) if words in each.name.casefold()]
        grants = await Executor.WEB.run(self._administration.grants, visit.actor)
        return await visit.render("principals.html", sheet=sheet_of_all(visit, found), grants=grants, roles=list(Role))

    async def _add(self, visit: PageRequest) -> Response:
        role, local = visit.choice("role", Role) or Role.READER, bool(visit.line("local"))
        add = self._administration.add_principal
        principal = await Executor.WEB.run(add, visit.actor, visit.line("name"), role, local=local)
        advice = "" if local else " Give it a token." if role is Role.ADMIN else " Give it grants and a token."
        return visit.redirect(url("principals", principal.name), f"Added `{principal.name}`.{advice}")

    async def _show(self, visit: PageRequest) -> Response:
        seen = self._versions.of_principal(visit.part("name"))
        principal = self._administration.principal(visit.actor, visit.part("name"))
        return await visit.render(
            "principal.html",
            seen=seen,
            principal=principal,
            spaces=self._administration.spaces(visit.actor),
            grants={grant.space: grant for grant in self._administration.grants(visit.actor, principal.name)},
            tokens=self._tokens.listed(visit.actor, principal.name)[::-1],
            roles=list(Role),
            flags=FLAGS,
            ceiling=CEILINGS[principal.role],
        )

    async def _change(self, visit: PageRequest) -> Response:
        """A grant that the form did not offer, as to an ADMIN, stays as it is."""
        offered = visit.given.getlist("offered")
        code, model = (name in visit.given if name in offered else None for name in ("code", "model"))
        change, role = self._administration.change_principal, visit.choice("role", Role)
        await self._save(
            visit, partial(change, visit.actor, visit.part("name"), role=role, can_use_code=code, can_use_model=model)
        )
        return visit.redirect(url("principals", visit.part("name")), "Saved.")

    async def _switch(self, visit: PageRequest) -> Response:
        name, enabled = visit.part("name"), bool(visit.line("enabled"))
        await self._save(visit, partial(self._administration.change_principal, visit.actor, name, enabled=enabled))
        return visit.redirect(url("principals", name), f"`{name}` is {'enabled' if enabled else 'disabled'}.")

    async def _set_grants(self, visit: PageRequest) -> Response:
        """Only the rows that the person changed, so that a default which was left alone stays a default."""
        name = visit.part("name")

        def set_grants() -> None:
            for space in visit.given.getlist("space"):
                wanted = flags_named(visit.given.getlist(f"flags/{space}"))
                if wanted != flags_named([visit.text(f"was/{space}")]):
                    self._administration.set_grant(visit.actor, name, space, wanted)

        await self._save(visit, set_grants)
        return visit.redirect(url("principals", name), "Saved the grants.")

    async def _reset_grant(self, visit: PageRequest) -> Response:
        name, space = visit.part("name"), visit.text("reset")
        await self._save(visit, partial(self._administration.set_grant, visit.actor, name, space, None))
        return visit.redirect(url("principals", name), f"It has a local agent's default in `{space}` again.")

    async def _save(self, visit: PageRequest, change: Callable[[], object]) -> None:
        tied = (self._versions.of_principal, visit.part("name"), visit.line("seen"))
        await self._versions.if_unchanged(*tied, change)

    async def _spaces(self, visit: PageRequest) -> Response:
        seen = partial(self._versions.of_space, directory=visit.around.access.registry.current)
        sheet = sheet_of_all(visit, self._administration.spaces(visit.actor))
        grants = await Executor.WEB.run(self._administration.grants, visit.actor)
        return await visit.render("spaces.html", sheet=sheet, grants=grants, seen=seen)

    async def _add_space(self, visit: PageRequest) -> Response:
        key, private = visit.line("key"), bool(visit.line("private"))
        await Executor.WEB.run(self._administration.add_space, visit.actor, key, private=private)
        return visit.redirect(url("spaces"), f"Added `{key}`.")

    async def _change_space(self, visit: PageRequest) -> Response:
        key, private = visit.text("key"), bool(visit.line("private"))
        change = partial(self._administration.change_space, visit.actor, key, private=private)
        await self._versions.if_unchanged(self._versions.of_space, key, visit.line("seen"), change)
        return visit.back(url("spaces"), f"`{key}` is {'private' if private else 'open to local agents'}.")
