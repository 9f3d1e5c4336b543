"""Makes many symbol tables in a child process, so that the daemon's interpreter and memory stay free for callers.

The child has the lowest priority, and ends with its input: when the work is done, or when the daemon is gone.
"""

import asyncio
import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from sidecar.symbols.stored import StoredTable

_LONGEST_LINE = 1 << 30


class BulkParser:
    def __init__(self, child: asyncio.subprocess.Process) -> None:
        assert child.stdin and child.stdout
        self._input = child.stdin
        self._output = child.stdout

    async def table_of(self, path: str, text: str) -> StoredTable:
        """Raises `ConnectionError` if the child has ended."""
        self._input.write(json.dumps([path, text]).encode() + b"\n")
        await self._input.drain()
        line = await self._output.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError(f"the parser ended at {path}")
        return StoredTable(*json.loads(line))


@asynccontextmanager
async def bulk_parser() -> AsyncIterator[BulkParser]:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "sidecar.symbols.child", stdin=pipe, stdout=pipe, limit=_LONGEST_LINE
    )
    try:
        yield BulkParser(child)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()
