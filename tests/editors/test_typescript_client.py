import json
import subprocess
from pathlib import Path

import pytest

from tests.support.project import SIDECAR

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache" / "typescript-client"
WORKFLOW = (
    "read_symbol",
    "find_references",
    "impact",
    "search_code",
    "get_brain",
    "search_knowledge",
    "claim_resource",
)


@pytest.mark.parametrize(("major", "version"), [("1", None), ("2", "2026-07-28")])
def test_the_official_typescript_clients_drive_the_proxy(project, start, node, missing, major, version):
    if not (CACHE / "installed.json").exists():
        missing("The TypeScript MCP clients are not installed; run `.ci/install-typescript-client`.")
    project.write("cart.ts", "export class Cart {}\n")
    start()
    command = [node, HERE / "typescript" / "drive.mjs", CACHE, major, *SIDECAR, "mcp"]
    seen = json.loads(subprocess.check_output(command, cwd=project.root, timeout=120))
    assert seen.get("version") == version
    assert "class Cart" in seen["brain"]["content"][0]["text"]
    assert "`Cart`" in seen["resource"]["contents"][0]["text"]
    assert seen["refusal"]["isError"]
    for tool in WORKFLOW:
        assert tool in seen["instructions"][:512]
        assert tool in [each["name"] for each in seen["tools"]]
