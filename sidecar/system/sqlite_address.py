"""Names a file to SQLite, for a connection with options."""

import os
from pathlib import PurePath
from urllib.parse import quote


def sqlite_address(file: PurePath, options: str) -> str:
    """`file` is absolute. `as_uri` would make a network drive's server the host, and SQLite accepts none."""
    path = file.as_posix()
    return f"file://{'' if path.startswith('/') else '/'}{quote(os.fsencode(path), safe='/:')}?{options}"
