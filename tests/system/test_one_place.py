"""What differs by operating system lives in system/."""

import re
from pathlib import Path

import sidecar

ONLY_IN_SYSTEM = r"\b(sys\.platform|os\.name|platform\.system|creationflags|shutil\.which|as_uri)\b"


def test_no_other_package_asks_which_system_it_is_on():
    package = Path(sidecar.__file__).parent
    found = {
        file.relative_to(package).parts[0]
        for file in package.rglob("*.py")
        if re.search(ONLY_IN_SYSTEM, file.read_text(encoding="utf-8"))
    }

    assert found == {"system"}
