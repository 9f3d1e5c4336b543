"""An oracle made of a compiler: a program in `compilers/` resolves every name in the files, and prints rows.

    defined     KEY   PATH  LINE  GROUP  NAME     GROUP is `top`, `method` or `other`. Overloads share a key.
    used        KEY   PATH  LINE
    overrides   KEY   KEY
    unresolved  NAME  PATH  LINE                  Not scored: a library is missing, or the code is switched off.

The uses of a method include those of its overrides.
"""

import contextlib
import subprocess
from collections import defaultdict

from bench.figures import require
from bench.references.sample import METHODS, TOP_LEVEL, Defined

_GROUPS = {"top": TOP_LEVEL, "method": METHODS}


class Compiled(contextlib.nullcontext):
    def __init__(self, command, root, paths, environment=None):
        super().__init__(self)
        done = subprocess.run(
            command, cwd=root, env=environment, input="\n".join(paths), capture_output=True, text=True
        )
        require(done.returncode == 0, f"{command[0]} failed: {done.stderr.strip()[-1500:]}")
        self._definitions = defaultdict(dict)
        self._places = defaultdict(set)
        self._overriding = defaultdict(set)
        for row, subject, *rest in (line.split("\t") for line in done.stdout.splitlines()):
            if row == "overrides":
                self._overriding[rest[0]].add(subject)
                continue
            path, line = rest[0], int(rest[1])
            if row == "defined" and (row, subject) not in self._places:
                self._definitions[path][Defined(_GROUPS.get(rest[2], rest[2]), rest[3], path, line, 0)] = subject
            self._places[row, subject].add((path, line))

    def definitions(self, path):
        return self._definitions[path]

    def uses(self, defined):
        keys = [self._definitions[defined.path][defined]]
        for key in keys:
            keys += self._overriding[key].difference(keys)
        uses = set().union(*(self._places["used", key] for key in keys))
        return uses, self._places["unresolved", defined.name] - uses
