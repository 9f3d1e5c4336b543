"""IPython's commands that bring in code."""

import pytest

from sidecar.syntax.notebooks import as_python


@pytest.mark.parametrize(
    ("line", "python"),
    [
        ("%run stats.py", "from stats import *"),
        ("%run -i './lib/common.ipynb'", "from lib.common import *"),
        ("%run my-script.py", "pass"),
    ],
)
def test_run_brings_in_a_files_names(line, python):
    assert as_python(line) == python
