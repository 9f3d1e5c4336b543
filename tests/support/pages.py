"""The pages as a browser with no JavaScript meets them."""

import html
import re

import httpx2

from tests.support.web import open_port


class Visitor(httpx2.Client):
    """Follows redirects and keeps cookies. Close it, or use it in a `with`."""

    def __init__(self, url, **options):
        super().__init__(base_url=url, follow_redirects=True, timeout=60, trust_env=False, verify=False, **options)

    def sign_in(self, daemon, token=None):
        """With no token, as the owner."""
        given = {"token": token} if token else {"code": daemon.command("pages.link")["path"].partition("code=")[2]}
        assert self.post("/admin/sign-in", data=given, follow_redirects=False).status_code == 303
        return self

    @property
    def csrf(self):
        return self.get("/admin/session").json()["csrf"]

    def submit(self, address, /, status=200, **fields):
        """Sends a form to `address`, which lies below /admin, and gives the text of the page that follows."""
        return text_of(self.post(f"/admin{address}", data={"csrf": self.csrf, **fields}), status)

    def read(self, address="", /, status=200, **query):
        return text_of(self.get(f"/admin{address}", params=query or None), status)


def visitor(daemon, token=None):
    return Visitor(open_port(daemon)).sign_in(daemon, token)


def text_of(response, status=200):
    """What a person reads on the page, with single spaces."""
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(?:code|mark)>", "", response.text))).split())
    assert response.status_code == status, text
    return text


def field_in(response, name):
    """The value of the page's first hidden field of that name."""
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])
