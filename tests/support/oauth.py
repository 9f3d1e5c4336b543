"""An OAuth client that takes one step at a time, and the person who answers its consent page."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

from tests.support.pages import field_in

CALLBACK = "https://app.example/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def decide(person, address, decision="allow", *, code=False, **levels):
    """Opens `address` as `person`, answers the consent page, and gives the address that it sends the browser to."""
    page = person.get(address)
    assert (page.status_code, page.url.path) == (200, "/admin/consent"), page.text
    form = {f"space:{space}": level for space, level in levels.items()} | ({"code": "on"} if code else {})
    answer = person.post(
        page.url, data={"csrf": person.csrf, "decision": decision, "seen": field_in(page, "seen"), **form}
    )
    assert answer.status_code == 200, answer.text
    return answer.headers["refresh"].removeprefix("0; url=")


class App:
    """It registers at once. In any step, a parameter that is None is left out."""

    def __init__(self, http, name="Claude", redirect_uri=CALLBACK, method="none", **metadata):
        metadata |= {"client_name": name, "redirect_uris": [redirect_uri], "token_endpoint_auth_method": method}
        answer = http.post("/register", json=metadata)
        assert answer.status_code == 201, answer.text
        self.http = http
        self.redirect_uri = redirect_uri
        self.registration = answer.json()
        self.id = self.registration["client_id"]
        self.secret = self.registration.get("client_secret")

    def address(self, **changes):
        usual = {"response_type": "code", "client_id": self.id, "redirect_uri": self.redirect_uri, "state": "s"}
        usual |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"}
        return str(self.http.build_request("GET", "/authorize", params=_given(usual | changes)).url)

    def code(self, person, **changes):
        return query_of(decide(person, self.address(**changes), shared="write"))["code"]

    def post(self, path, auth=None, **form):
        return self.http.post(path, data=_given({"client_id": self.id, "client_secret": self.secret} | form), auth=auth)

    def redeem(self, code, **changes):
        usual = {"grant_type": "authorization_code", "redirect_uri": self.redirect_uri, "code_verifier": VERIFIER}
        return self.post("/token", code=code, **(usual | changes))

    def refresh(self, tokens, **changes):
        return self.post("/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def connect(self, person, **changes):
        """Its tokens, once `person` has let it write in `shared`."""
        answer = self.redeem(self.code(person, **changes))
        assert answer.status_code == 200, answer.text
        return answer.json()


def _given(parameters):
    return {name: value for name, value in parameters.items() if value is not None}
