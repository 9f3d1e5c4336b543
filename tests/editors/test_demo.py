import os

import psutil
import pytest

from sidecar.client.socket import read_endpoint
from sidecar.daemon.demo import ollama_variables
from tests.support.mcp_client import ProxyClient
from tests.support.project import SIDECAR, UNEXPECTED, Project, is_alive, wait_until


@pytest.fixture
def start_demo(tmp_path):
    """Gives the client, and the location of the sample, which lies in `tmp_path`."""
    clients = []

    def start(folder, variables):
        clients.append(ProxyClient([*SIDECAR, "mcp", "--demo"], cwd=folder, env={**variables, "TMPDIR": str(tmp_path)}))
        clients[-1].initialize()
        (location,) = (Project(root).location for root in tmp_path.glob("sidecar-demo-*/bookshop"))
        return clients[-1], location

    yield start
    for client in clients:
        client.close()


def test_the_demo_serves_its_sample_from_the_top_folder_and_leaves_nothing(start_demo, home, tmp_path):
    (home / ".config/sidecar").mkdir(parents=True)
    (home / ".config/sidecar/config.toml").write_text(f"knowledge.folder = '{home}/notes'\n")
    before = sorted(home.rglob("*"))
    demo, location = start_demo("/", os.environ)
    pid = read_endpoint(location)["pid"]
    brain = demo.get_brain("shop/pricing.py")
    for expected in ("Imported by: shop/", "`shop/pricing.py::postage` changed", "coupon is unknown"):
        assert expected in brain
    assert demo.call("claim_resource", space="shared", resource_key="repo:web/money.ts").json["error"] == "conflict"
    assert "Installed: qwen2.5-coder:14b" in demo.call("codebrain_status").text
    assert UNEXPECTED not in location.log_file.read_text()
    demo.process.stdin.close()
    assert demo.process.wait(60) == 0
    assert list(tmp_path.iterdir()) == []
    assert sorted(home.rglob("*")) == before
    wait_until(lambda: not is_alive(pid))


def test_a_killed_proxy_leaves_nothing_either(start_demo, home, tmp_path):
    demo, location = start_demo(home, os.environ)
    pid = read_endpoint(location)["pid"]
    for process in (*psutil.Process(demo.process.pid).children(recursive=True), demo.process):
        process.kill()
    wait_until(lambda: not is_alive(pid))
    assert list(tmp_path.iterdir()) == []


def test_with_no_ollama_named_the_demo_does_not_fall_back_to_the_default_one(project, monkeypatch):
    monkeypatch.delenv("SIDECAR_OLLAMA_URL")
    assert ollama_variables(project.location, "http://127.0.0.1:9") == {"SIDECAR_OLLAMA_URL": "http://127.0.0.1:9"}
