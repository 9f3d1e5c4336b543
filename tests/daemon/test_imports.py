import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("sidecar.daemon.process", {"sqlalchemy", "pygit2", "mcp", "jsonschema"}),
        (
            "sidecar.brains.index.parse_source, sidecar.search.documents, sidecar.symbols.stored",
            {"pydantic", "asyncio"},
        ),
    ],
)
def test_the_first_scan_and_its_workers_wait_for_no_library_that_they_do_not_use(modules, unwanted):
    listing = [sys.executable, "-P", "-c", f"import sys, {modules}; print(*sys.modules)"]

    assert unwanted.isdisjoint(subprocess.check_output(listing, text=True).split())
