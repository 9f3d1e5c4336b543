from contextlib import suppress

import psutil


def workers_of(process):
    found = []
    for child in process.children():
        with suppress(psutil.Error):
            found += [child] if "sidecar.system.worker" in child.cmdline() else []
    return found
