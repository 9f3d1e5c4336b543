"""The `sidecar mcp` command line."""

import argparse
import os
import sys
from contextlib import nullcontext
from typing import NoReturn

from sidecar.client.demo import demo_link, demo_repository
from sidecar.client.editor_identity import Introduction
from sidecar.client.launch import connect_or_start
from sidecar.client.location import Location, locate
from sidecar.client.offer import Offer
from sidecar.client.proxy import Proxy
from sidecar.client.roots import Roots
from sidecar.client.socket import DaemonSocket, connect, release
from sidecar.errors import DaemonUnavailable, SidecarError

SUMMARY = "Serve MCP on standard input and output, starting the daemon if needed. Editors run this."


def proxy_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sidecar mcp", description=SUMMARY, allow_abbrev=False)
    parser.add_argument("--root", metavar="DIR", help="the repository (default: the one around the working folder)")
    parser.add_argument("--as", dest="name", metavar="NAME", help="the agent's name (default: the client's own)")
    parser.add_argument("--toolsets", metavar="A,B", help="offer only these toolsets")
    parser.add_argument("--demo", action="store_true", help="serve a throw-away sample project, from any folder")
    return parser


def _token() -> str | None:
    return os.environ.get("SIDECAR_TOKEN", "").strip() or os.environ.get("BRAINY_TOKEN", "").strip() or None


def run_proxy(arguments: list[str]) -> int:
    parser = proxy_parser()
    options = parser.parse_args(arguments)
    if options.demo and options.root:
        parser.error("--demo brings its own repository; leave --root out")
    try:
        with demo_repository() if options.demo else nullcontext(_start(options.root)) as start:
            _carry(start, options)
    except SidecarError as error:
        _give_up(error)
    except KeyboardInterrupt:
        pass
    # Interpreter shutdown would wait on the streams that the reading thread may hold.
    os._exit(0)


def _start(root: str | None) -> Location | SidecarError:
    try:
        return locate(root)
    except SidecarError as error:
        if root:
            raise
        return error


def _carry(start: Location | SidecarError, options: argparse.Namespace) -> None:
    toolsets = [name.strip() for name in (options.toolsets or "").split(",") if name.strip()]
    # The holder tells this proxy from the same agent's others, whichever daemon it talks to.
    introduction = Introduction(holder=os.urandom(8).hex())
    # The release is fixed now: after an upgrade this process is still the old code.
    greeting = {"mode": "mcp", "name": options.name, "toolsets": toolsets, "pid": os.getpid(), "release": release()}
    greeting["token"] = None if options.demo else _token()

    def caller() -> object:
        return greeting["token"] or options.name or introduction.facts()["client"]

    offer = Offer(toolsets, lambda: roots.location, caller)
    roots: Roots = Roots(start, offer)
    reached: set[Location] = set()

    def open_link() -> DaemonSocket:
        location = roots.require()
        deliberate = location not in reached
        reached.add(location)
        if options.demo:
            return demo_link(location, greeting | introduction.facts())
        try:
            with introduction.held_back(location) as facts:
                return connect_or_start(location, greeting | facts, deliberate=deliberate)
        except OSError as error:
            raise DaemonUnavailable(f"The daemon could not be started ({error}); run `sidecar doctor`.") from None

    proxy = Proxy(open_link, offer, sys.stdout.buffer)
    said = introduction.watching(sys.stdin.buffer, lambda: roots.location)
    lines = (line if line.endswith(b"\n") else line + b"\n" for line in said if line.strip())
    if isinstance(start, Location) and (options.root or start.is_project):
        roots.location = start
        link = (
            open_link() if options.demo else connect(start, greeting | introduction.facts() | {"only_if_ready": True})
        )
        if link is None:
            proxy.start(on_failure=_give_up)
        else:
            reached.add(start)
            proxy.adopt(link)
        for line in lines:
            proxy.forward(line)
    else:
        roots.serve(proxy, lines)
    proxy.close()


def _give_up(error: SidecarError) -> NoReturn:
    print(f"sidecar: {error}", file=sys.stderr, flush=True)
    os._exit(1)
