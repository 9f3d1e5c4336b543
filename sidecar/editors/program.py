"""The command by which an editor runs Sidecar. It is a full path, since an editor's PATH rarely has the environment."""

import os
import re
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from sidecar.editors.editor import SERVER_NAME, Program, Unusable
from sidecar.system.programs import find_program

PORTABLE = ("sidecar",)

_PORTABLE_USE = re.compile(r'(?i:command|program)"?\s*[:=]\s*\[?\s*"sidecar[ "]|^sidecar hook ', re.MULTILINE)


def installed_program() -> Program:
    """This installation. A link to it on PATH, as pipx and uv make, is preferred, since it outlasts a reinstall."""
    script = find_program("sidecar", sysconfig.get_path("scripts"))
    if script is None:
        return (Path(sys.executable).as_posix(), "-P", "-m", "sidecar")
    on_path = find_program("sidecar")
    is_link = on_path is not None and os.path.samefile(on_path, script)
    return (Path(on_path if on_path and is_link else script).absolute().as_posix(),)


def is_portable(text: str) -> bool:
    """Whether a file runs Sidecar by its bare name."""
    return _PORTABLE_USE.search(text) is not None


def server_command(program: Program, options: Sequence[str], present: Sequence[object] | None) -> list[object]:
    """The words that start the server. If an entry is `present`, it keeps the options that the user gave it."""
    if present is None:
        return [*program, "mcp", *options]
    if "mcp" not in present:
        raise Unusable(f"has another server named `{SERVER_NAME}`; rename or remove that one")
    return [*program, *present[present.index("mcp") :]]
