"""The `sidecar` command. It hands `mcp` and `hook` over before anything outside the standard library loads."""

import sys

from sidecar.system.process import ignore_programs_in_working_folder, mend_arguments


def main() -> None:
    ignore_programs_in_working_folder()
    mend_arguments()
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
