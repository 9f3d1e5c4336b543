import re
import sys
from pathlib import Path

import pytest

from sidecar.errors import SidecarError
from tests.support.project import UNEXPECTED

PAGE = (Path(__file__).parents[2] / "docs" / "workers.md").read_text(encoding="utf-8")
CRASHING = """
from sidecar.work.dispatch.worker import Worker

class Crashing(Worker):
    async def run(self, job):
        raise SystemExit(3)
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The worker from the manual as pip would install it, beside three bad ones."""
    modules = {
        "word_count": re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1],
        "broken_worker": "import no_such_module\n",
        "crashing_worker": CRASHING,
    }
    group, entry = re.search(r'\[project\.entry-points\."(.*)"\]\n(.*)', PAGE).groups()
    entries = [entry.replace('"', ""), "broken = broken_worker:Broken", "crashing = crashing_worker:Crashing"]
    folder = tmp_path / "site" / "extras-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: extras\nVersion: 1\n")
    (folder / "entry_points.txt").write_text("\n".join([f"[{group}]", *entries, "ollama = broken_worker:Usurper"]))
    for name, source in modules.items():
        (folder.parent / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(folder.parent)
    yield
    for name in modules:
        sys.modules.pop(name, None)


def test_the_worker_in_the_manual_works_and_bad_ones_stop_nothing(installed, driver, caplog):
    with pytest.raises(SidecarError, match=r"`broken` could not be loaded.*no_such_module"):
        driver.command("agent.add", name="broken")
    assert driver.command("agent.add", name="ollama")["problem"] is None
    driver.command("agent.add", name="crashing")
    driver.command("agent.add", name="counter", worker="word-count")
    driver.command("agent.resume")

    assert "SystemExit(3)" in driver.wait(driver.file(preferred_agent="crashing"), "FAILED")["reason"]
    counted = driver.wait(driver.file(type="chore", target_ref="cart.py", preferred_agent="counter"))
    assert counted["result"] == "cart.py has 7 words."
    assert f"{UNEXPECTED} in the worker crashing" in caplog.text
    caplog.clear()
