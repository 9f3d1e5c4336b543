"""The process that `workers.py` starts. It gets a function, then lists of arguments, and answers each with a result."""

import gc
import os
import pickle
import sys
from contextlib import suppress

_LOWEST_PRIORITY = 19
# Parsing makes a great many short-lived objects, and few cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(_LOWEST_PRIORITY)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    jobs, results, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr

    def answer(value: object) -> None:
        results.write(pickle.dumps(value))
        results.flush()

    function = pickle.load(jobs)
    gc.freeze()
    # Only now, so that the stamp is no older than the code that the function has imported.
    from sidecar.system.code_stamp import LOADED_CODE

    answer(LOADED_CODE)
    while True:
        for arguments in pickle.load(jobs):
            try:
                result = pickle.dumps(function(*arguments))
            except Exception:
                result = None
            answer(result)


if __name__ == "__main__":
    with suppress(EOFError, OSError):
        main()
