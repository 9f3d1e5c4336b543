import os
import socket
import subprocess
from contextlib import suppress

import httpx2
import psutil
import pytest

from sidecar.errors import SidecarError
from tests.support.pages import Visitor
from tests.support.project import SIDECAR, wait_until
from tests.support.web import http_client, open_port


def listening(pid=None):
    connections = psutil.Process(pid or os.getpid()).net_connections("tcp")
    return {each.laddr for each in connections if each.status == psutil.CONN_LISTEN}


def health(url):
    with suppress(httpx2.TransportError), http_client(url) as http:
        return http.get("/health").json()
    return None


def test_no_port_is_open_until_the_user_asks_and_a_repository_cannot_ask(project, start):
    project.write("sidecar.toml", '[http]\nlisten = "127.0.0.1:0"\n')
    before = listening()
    daemon = start()
    assert daemon.status()["http"] is None
    assert listening() <= before

    daemon.configure('[http]\nlisten = "0"\n')
    url = daemon.status()["http"]["url"]
    assert [f"http://{ip}:{port}" for ip, port in listening() - before] == [url]
    assert url.startswith("http://127.0.0.1:")
    assert (health(url), open_port(daemon)) == ({"status": "ok"}, url)

    daemon.configure("")
    assert daemon.status()["http"] is None
    assert listening() <= before


def test_an_address_that_cannot_be_had_is_reported_and_stops_nothing_else(project, start):
    daemon = start()
    daemon.configure('[http]\nlisten = "0.0.0.0:0"\n')
    assert "`http.public_url`" in daemon.status()["problems"][0]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        daemon.configure(f'[http]\nlisten = "localhost:{taken.getsockname()[1]}"\n')
        with pytest.raises(SidecarError, match="already in use"):
            open_port(daemon)
        spare = daemon.command("http.open", anywhere=True)
        assert "already in use" in spare["problem"]
        with Visitor(spare["url"]) as owner:
            assert "already in use" in owner.sign_in(daemon).read()
    assert not daemon.client().call("list_spaces").failed


def test_a_port_that_fails_unexpectedly_says_so_and_leaves_the_daemon_running(start, monkeypatch, caplog):
    daemon = start()
    with monkeypatch.context() as fault:
        fault.setattr("sidecar.web.app.guarded", None)
        with pytest.raises(SidecarError, match="sidecar logs"):
            open_port(daemon)
    caplog.clear()
    assert health(open_port(daemon)) == {"status": "ok"}


def test_serve_opens_the_port_that_its_flag_names_and_up_leaves_it_open(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = project.sidecar("serve", "--http", f"127.0.0.1:{taken.getsockname()[1]}", status=1)
    assert "already in use" in refused.stderr

    with subprocess.Popen([*SIDECAR, "serve", "--http", "127.0.0.1:0"], cwd=project.root) as process:
        try:
            ((ip, port),) = wait_until(lambda: listening(process.pid), 120)
            assert project.json("up")["settings"]["http.listen"]["origin"] == "--http"
            assert health(f"http://{ip}:{port}") == {"status": "ok"}
        finally:
            process.terminate()
    assert process.returncode == 0
