"""What can be proved of deploy/ with no container engine."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx2
import pytest
import yaml

from sidecar.config.load import load_settings
from sidecar.config.settings import address_to_bind
from tests.support.project import wait_until
from tests.support.web import ACCEPT, HttpMcpClient, new_token, open_port

DEPLOY = Path(__file__).parents[2] / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
NGINX = shutil.which("nginx", path=f"{os.defpath}:/usr/sbin:/usr/local/bin:/opt/homebrew/bin")
NAME = "brain.example.com"
MAIN_SETTINGS = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3; uwsgi_temp_path t4; scgi_temp_path t5;
    access_log off;
    include example.conf;
}
"""


def test_the_compose_file_sets_real_settings_that_let_the_image_listen(project):
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    given = services["sidecar"]["environment"]

    loaded = load_settings(project.location, {key: re.sub(r"\$\{\w+:-(.*)\}", r"\1", given[key]) for key in given})

    assert set(loaded.origins.values()) == set(given)
    _, port = address_to_bind(re.search(r'serve --http (\S+)"', DOCKERFILE)[1], loaded.settings.http.public_url)
    assert services["sidecar"]["ports"] == [f"127.0.0.1:{port}:{port}"]
    assert "ports" not in services["ollama"]


def test_the_images_health_check_passes_only_while_the_daemon_answers(start):
    def check(port):
        _, *arguments = json.loads(re.search(r"HEALTHCHECK.*\n\s*CMD (.*)", DOCKERFILE)[1].replace("8765", str(port)))
        return subprocess.run([sys.executable, *arguments], capture_output=True).returncode

    assert check(open_port(start()).rpartition(":")[2]) == 0
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert check(silent.getsockname()[1]) == 1


@contextmanager
def proxy(folder, upstream):
    """The example as it stands but for its addresses and paths, on a socket that no other test can take."""
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={NAME}"
    files = f"-addext subjectAltName=DNS:{NAME} -keyout privkey.pem -out fullchain.pem"
    subprocess.run(["openssl", *request.split(), *files.split()], cwd=folder, check=True, capture_output=True)
    text = (DEPLOY / "nginx.conf").read_text().replace("http://127.0.0.1:8765", upstream)
    text = text.replace("listen 443", "listen unix:443").replace("listen 80", "listen unix:80")
    (folder / "example.conf").write_text(re.sub("/etc/ssl/sidecar/|/var/log/nginx/", "", text))
    (folder / "nginx.conf").write_text(MAIN_SETTINGS)
    trusting = ssl.create_default_context(cafile=folder / "fullchain.pem")
    with (
        subprocess.Popen([NGINX, "-e", "stderr", "-p", f"{folder}/", "-c", "nginx.conf"], cwd=folder) as nginx,
        httpx2.Client(
            transport=httpx2.HTTPTransport(uds="443", verify=trusting),
            base_url=f"https://{NAME}",
            headers=ACCEPT,
            timeout=60,
            trust_env=False,
        ) as client,
    ):

        def answers():
            assert nginx.poll() is None
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex("443") == 0

        try:
            wait_until(answers)
            yield client
        finally:
            nginx.kill()


@pytest.mark.skipif(NGINX is None or shutil.which("openssl") is None, reason="nginx or openssl is not installed")
def test_the_proxy_example_carries_large_calls_and_live_streams_over_https(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDECAR_HTTP_PUBLIC_URL", f"https://{NAME}")
    monkeypatch.chdir(tmp_path)
    daemon = start()

    with proxy(tmp_path, open_port(daemon)) as http:
        assert http.get("/health?code=swordfish").is_success
        assert http.post("/mcp", json={}).status_code == 401
        http.headers["Authorization"] = f"Bearer {new_token(daemon)}"
        http.headers["Origin"] = f"https://{NAME}"
        client = HttpMcpClient(http)
        client.initialize()
        note = {"path": "shared/a.md", "commit_message": "Write"}
        assert "limits.note_bytes" in client.call("write_document", content="x" * 3_000_000, **note).json["message"]
        client.call("write_document", content="One.\n", **note)
        client.request("resources/subscribe", {"uri": "note:///shared/a.md"})
        with http.stream("GET", "/mcp", headers=client.session) as stream:
            client.call("append_document", text="Two.\n", **note)
            assert any("resources/updated" in line for line in islice(stream.iter_lines(), 20))

    assert '"GET /health" 200' in (log := (tmp_path / "sidecar.log").read_text())
    assert "swordfish" not in log
