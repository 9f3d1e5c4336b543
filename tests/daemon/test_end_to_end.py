"""The main job with nothing faked: a real Ollama, the real proxy, and the official MCP client."""

import asyncio
import os

import pytest

from tests.support.official_client import official_client
from tests.support.project import section

CART = """\
from pricing import price_of


class Cart:
    def __init__(self):
        self.items = []

    def total(self):
        return sum(price_of(item) for item in self.items)
"""


async def get_brain(client, path):
    result = await client.call_tool("get_brain", {"paths": [path]})
    assert not result.is_error
    return result.content[0].text


def test_a_saved_file_gets_prose_from_a_real_model(project, live_ollama, monkeypatch):
    monkeypatch.setenv("SIDECAR_OLLAMA_URL", live_ollama.url)
    monkeypatch.setenv("SIDECAR_OLLAMA_THREADS", "1")
    project.sidecar("up")

    async def save_and_read():
        async with official_client(project) as client, asyncio.timeout(240):
            project.write("cart.py", CART)
            while "prose: pending" in (brain := await get_brain(client, "cart.py")):
                await asyncio.sleep(0.2)
            return brain

    brain = asyncio.run(save_and_read())

    assert "prose: fresh" in brain
    assert f"model: {live_ollama.model}" in brain
    assert section(brain, "Purpose") != "_None._"
    assert "L4-9 class Cart" in section(brain, "Outline")
    assert section(project.wait_for_brain("cart.py", "prose: fresh"), "Purpose") == section(brain, "Purpose")


@pytest.mark.slow
def test_the_official_client_goes_on_through_a_killed_daemon_in_both_eras(project):
    project.write("cart.py", CART)

    async def converse():
        async with official_client(project, mode="legacy") as old, official_client(project, mode="auto") as new:
            assert (old.protocol_version, new.protocol_version) == ("2025-11-25", "2026-07-28")
            for client in (old, new):
                assert "get_brain" in client.instructions[:512]
                assert "get_brain" in [tool.name for tool in (await client.list_tools()).tools]
            before = [await get_brain(client, "cart.py") for client in (old, new)]
            first = project.daemon_pid()
            os.kill(first, 9)
            assert [await get_brain(client, "cart.py") for client in (old, new)] == before
            assert project.daemon_pid() != first

    asyncio.run(converse())
