"""The `sidecar` command. It hands `mcp` and `hook` over before anything outside the standard library loads."""

import re
import sys

from sidecar.system.process import ignore_programs_in_working_folder


def main() -> None:
    ignore_programs_in_working_folder()
    # cmd hands `C:"/my tools/sidecar.exe" hook …` over as written, and pip's launcher cuts that at the first space.
    if sys.platform == "win32" and (cut := re.fullmatch(r"(?i).*/sidecar\.exe (hook .*)", sys.argv[-1])):
        sys.argv[1:] = cut[1].split()
    if sys.argv[1:2] == ["mcp"]:
        from sidecar.client.mcp_command import run_proxy

        sys.exit(run_proxy(sys.argv[2:]))
    if sys.argv[1:2] == ["hook"]:
        from sidecar.client.hook import run_hook

        sys.exit(run_hook(sys.argv[2:]))

    from sidecar.cli.app import run

    run()


if __name__ == "__main__":
    main()
