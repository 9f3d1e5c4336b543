"""The process that `bulk.py` starts. It answers each line of JSON, a path and its text, with that file's table."""

import gc
import json
import sys

from sidecar.system.process import give_way_to_others

# Parsing makes a great many short-lived objects, and few cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    give_way_to_others()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from sidecar.symbols.stored import stored_table

    for line in sys.stdin.buffer:
        print(json.dumps(stored_table(*json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
