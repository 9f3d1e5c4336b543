"""`sidecar ui`: opens the pages in a browser, signed in as the owner."""

import os
import subprocess
import sys
from typing import Annotated

import typer

from sidecar.cli.options import AsJson, Root, answer, ask_daemon
from sidecar.cli.output import duration, print_json, say
from sidecar.client.location import locate
from sidecar.text import counted

_OPENER = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.stdin.read()))"
_SECONDS_TO_FAIL = 3


def ui(
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
    local: Annotated[bool, typer.Option("--local", help="Use the daemon's own port, not http.public_url.")] = False,
    sign_out: Annotated[bool, typer.Option("--sign-out", help="Sign every browser out instead.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Open the pages in a browser, signed in through a link that works once."""
    if sign_out:
        answer(root, as_json, lambda ended: say(f"Ended {counted(ended['sessions'], 'session')}."), "pages.sign_out")
        return
    location = locate(root)
    port = ask_daemon(location, "http.open", {"anywhere": True})
    if "problem" in port:
        say(f"{port['problem']} Until then, the pages have a port of their own.", "yellow", stderr=True)
    site = port["local_url" if local else "url"]
    link = ask_daemon(location, "pages.link")
    address = site + link["path"]
    if as_json:
        print_json({"url": address, "pages": f"{site}/admin", "expires_in_seconds": link["seconds"]})
        return
    say(address)
    advice = "Opening it in your browser" if not no_open and _open_in_a_browser(address) else "Open it in a browser"
    say(f"{advice}. The link signs you in as the owner, once, within {duration(link['seconds'])}.", "dim", stderr=True)


def _open_in_a_browser(address: str) -> bool:
    """From a process of its own, since some browsers print a lot, or do not return until they are closed."""
    has_screen = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
    if not has_screen:
        return False
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-I", "-c", _OPENER]
    opener = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        opener.communicate(address.encode(), _SECONDS_TO_FAIL)
    except subprocess.TimeoutExpired:
        return True
    return opener.returncode == 0
