import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

from sidecar.web import guard, port
from tests.support.web import new_token, rpc

PUBLIC = '[http]\npublic_url = "https://brain.example.com/"\nallowed_origins = ["https://tools.example.com"]\n'


def connect(served):
    return socket.create_connection(("127.0.0.1", urlsplit(served.url).port), 60)


def test_only_its_own_hosts_and_origins_are_served(served):
    def status(**headers):
        return served.http().get("/health", headers=headers).status_code

    assert [status(), status(Origin=served.url), status(Host="localhost:9", Origin="http://localhost:9")] == [200] * 3
    for host in ("brain.example.com", "127.0.0.1.example.com", "example.com@127.0.0.1", "127.0.0.1/x", "[", ""):
        assert status(Host=host) == 403, host
    for origin in ("null", "http://127.0.0.1:1", "https://brain.example.com"):
        assert status(Origin=origin) == 403, origin

    served.configure(PUBLIC)
    assert [status(Host="Brain.example.com", Origin="https://brain.example.com"), status()] == [200] * 2
    assert status(Host="brain.example.com", Origin="http://brain.example.com") == 403


def test_an_invited_site_may_call_mcp_but_not_the_pages(served):
    served.configure(PUBLIC)
    origin = {"Origin": "https://tools.example.com"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    answers = [
        served.http().options("/mcp", headers=origin | asking),
        served.http().post("/mcp", json=rpc(), headers=origin),
        served.http(served.token).post("/mcp", json=rpc(), headers=origin),
    ]
    assert [answer.status_code for answer in answers] == [200, 401, 200]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {origin["Origin"]}
    assert served.http().get("/admin", headers=origin).status_code == 403


def test_a_body_over_the_limit_is_refused_by_name_however_it_is_sent(served):
    served.configure("[limits]\nmessage_bytes = 5000\n")
    http = served.http(served.token)
    for content in (b" " * 5001, iter([b" " * 3000] * 2)):
        answer = http.post("/mcp", content=content, headers={"Content-Type": "application/json"})
        assert (answer.status_code, "limits.message_bytes" in answer.text) == (413, True)
    assert http.post("/mcp", json=rpc()).status_code == 200


def test_each_principal_and_each_stranger_has_a_rate_of_its_own(served):
    served.configure(PUBLIC + "[limits]\nhttp_calls_a_minute = 2\n")
    bot, other = served.http(served.token), served.http(new_token(served.daemon, "other"))
    answers = [bot.post("/mcp", json=rpc()) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 0 < int(answers[-1].headers["retry-after"]) <= 60
    assert [served.http().get(path).status_code for path in ("/health", "/nothing", "/health")] == [200, 404, 429]
    assert served.http().get("/health", headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 200
    assert other.post("/mcp", json=rpc()).status_code == 200


def test_failed_sign_ins_are_throttled_and_fill_no_log_and_lock_nobody_out(served):
    served.configure("[limits]\nfailed_sign_ins = 2\n")
    # With no public URL there is no proxy, so the header is not believed.
    tries = [served.http(f"guess{n}").post("/mcp", headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(4)]
    assert [answer.status_code for answer in tries] == [401, 401, 429, 429]
    assert served.http(served.token).post("/mcp", json=rpc()).status_code == 200
    assert len(served.daemon.command("audit.list", wanted={"outcome": "denied"}, limit=10)) == 2


def test_connections_that_stall_are_ended(served, monkeypatch):
    monkeypatch.setattr(port, "HEADER_SECONDS", 0.2)
    with connect(served) as silent:
        assert silent.recv(100) == b""

    monkeypatch.setattr(port, "HEADER_SECONDS", 60)
    monkeypatch.setattr(guard, "BODY_SECONDS", 0.2)
    head = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {served.token}\r\nContent-Length: 9\r\n\r\n"
    with connect(served) as stalled:
        stalled.sendall(head.encode() + b"{")
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")


def test_connections_past_the_most_are_turned_away_and_the_socket_goes_on(served, monkeypatch):
    monkeypatch.setattr(port, "MOST_CONNECTIONS", 2)
    with ExitStack() as stack:
        *_, last = [stack.enter_context(connect(served)) for _ in range(3)]
        assert last.recv(100) == b""
        assert "class Cart" in served.daemon.client().get_brain("cart.py")


def test_local_agents_have_a_rate_limit_only_once_it_is_set(served):
    client = served.daemon.client()
    served.daemon.configure("[limits]\nhttp_calls_a_minute = 1\n")
    assert [client.call("list_spaces").failed for _ in range(2)] == [False, False]
    served.daemon.configure("[limits]\nlocal_calls_a_minute = 1\n")
    assert [client.call("list_spaces").json.get("error") for _ in range(2)] == [None, "rate_limited"]
