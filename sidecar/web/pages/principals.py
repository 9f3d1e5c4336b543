"""Principals with their grants, and spaces."""

from functools import partial

from starlette.responses import Response

from sidecar.access.administration import flags_named
from sidecar.access.directory import CEILINGS, FLAGS
from sidecar.access.form_versions import space_version
from sidecar.access.permissions import Access
from sidecar.api import access as api
from sidecar.api.actors import Permission, Role
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import PageRequest, list_page_of_all
from sidecar.web.pages.tokens import connection_ids
from sidecar.web.pages.urls import url


class PrincipalPages:
    def __init__(self, access: Access) -> None:
        self._access = access

    def pages(self) -> list[Page]:
        return [
            page("/principals", self._list, Permission.ADMIN),
            action("/principals", self._add, Permission.ADMIN, "name"),
            page("/principals/{name}", self._show, Permission.ADMIN),
            action("/principals/{name}/change", self._change, Permission.ADMIN),
            action("/principals/{name}/switch", self._switch, Permission.ADMIN),
            action("/principals/{name}/reset", self._reset_grant, Permission.ADMIN),
            page("/spaces", self._spaces, Permission.ADMIN),
            action("/spaces", self._add_space, Permission.ADMIN, "key"),
            action("/spaces/change", self._change_space, Permission.ADMIN),
        ]

    async def _list(self, request: PageRequest) -> Response:
        words = request.line("q").casefold()
        found = [each for each in await request.run(api.ListPrincipals()) if words in each.name.casefold()]
        grants = await request.run(api.ListGrants())
        return await request.render(
            "principals.html", list_page=list_page_of_all(request, found), grants=grants, roles=list(Role)
        )

    async def _add(self, request: PageRequest) -> Response:
        role, local = request.choice("role", Role) or Role.READER, bool(request.line("local"))
        principal = await request.run(api.AddPrincipal(name=request.line("name"), role=role, local=local))
        advice = "" if local else " Give it a token." if role is Role.ADMIN else " Give it grants and a token."
        return request.redirect(url("principals", principal.name), f"Added `{principal.name}`.{advice}")

    async def _show(self, request: PageRequest) -> Response:
        seen = self._access.principal_version(request.part("name"))
        principal = await request.run(api.ShowPrincipal(name=request.part("name")))
        return await request.render(
            "principal.html",
            seen=seen,
            principal=principal,
            spaces=await request.run(api.ListSpaces()),
            grants={grant.space: grant for grant in principal.grants},
            tokens=principal.tokens[::-1],
            connections=await connection_ids(request),
            roles=list(Role),
            flags=FLAGS,
            ceiling=CEILINGS[principal.role],
        )

    async def _change(self, request: PageRequest) -> Response:
        """What the form did not offer stays as it is. So does a space left alone, so that a default stays a default."""
        offered = request.given.getlist("offered")
        code, model, source = (
            each in request.given if each in offered else None for each in ("code", "model", "source")
        )
        name, role, seen = request.part("name"), request.choice("role", Role), request.line("seen")
        rows = {space: request.given.getlist(f"flags/{space}") for space in request.given.getlist("space")}
        flags = {key: row for key, row in rows.items() if flags_named(row) != flags_named([request.text(f"was/{key}")])}
        await request.run(
            api.ChangePrincipal(
                name=name,
                role=role,
                can_use_code=code,
                can_use_model=model,
                can_read_source=source,
                flags=flags,
                seen=seen,
            )
        )
        return request.redirect(url("principals", name), "Saved.")

    async def _switch(self, request: PageRequest) -> Response:
        name, enabled = request.part("name"), bool(request.line("enabled"))
        await request.run(api.ChangePrincipal(name=name, enabled=enabled, seen=request.line("seen")))
        return request.redirect(url("principals", name), f"`{name}` is {'enabled' if enabled else 'disabled'}.")

    async def _reset_grant(self, request: PageRequest) -> Response:
        name, space = request.part("name"), request.text("reset")
        await request.run(api.ResetGrant(name=name, space=space, seen=request.line("seen")))
        return request.redirect(url("principals", name), f"It has a local agent's default in `{space}` again.")

    async def _spaces(self, request: PageRequest) -> Response:
        seen = partial(space_version, self._access.registry.current)
        list_page = list_page_of_all(request, await request.run(api.ListSpaces()))
        grants = await request.run(api.ListGrants())
        return await request.render("spaces.html", list_page=list_page, grants=grants, seen=seen)

    async def _add_space(self, request: PageRequest) -> Response:
        key, private = request.line("key"), bool(request.line("private"))
        await request.run(api.AddSpace(key=key, private=private))
        return request.redirect(url("spaces"), f"Added `{key}`.")

    async def _change_space(self, request: PageRequest) -> Response:
        key, private = request.text("key"), bool(request.line("private"))
        await request.run(api.ChangeSpace(key=key, private=private, seen=request.line("seen")))
        return request.back(url("spaces"), f"`{key}` is {'private' if private else 'open to local agents'}.")
