"""`sidecar ui`: opens the pages in a browser, signed in as the owner."""

from typing import Annotated

import typer

from sidecar.api.access import NewSignInLink, SignOutBrowsers
from sidecar.api.daemon import OpenPort
from sidecar.cli.options import AsJson, Root, ask, report
from sidecar.cli.output import duration, print_json, say
from sidecar.client.location import locate
from sidecar.system.browser import open_in_a_browser
from sidecar.text import counted

app = typer.Typer()


@app.command("ui", rich_help_panel="Watching")
def ui(
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
    local: Annotated[bool, typer.Option("--local", help="Use the daemon's own port, not http.public_url.")] = False,
    sign_out: Annotated[bool, typer.Option("--sign-out", help="Sign every browser out instead.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Open the pages in a browser, signed in through a link that works once."""
    if sign_out:
        report(root, as_json, SignOutBrowsers(), lambda ended: say(f"Ended {counted(ended.sessions, 'session')}."))
        return
    location = locate(root)
    port = ask(location, OpenPort(anywhere=True))
    if port.problem:
        say(f"{port.problem} Until then, the pages have a port of their own.", "yellow", stderr=True)
    site = port.local_url if local else port.url
    link = ask(location, NewSignInLink())
    address = site + link.path
    if as_json:
        print_json({"url": address, "pages": f"{site}/admin", "expires_in_seconds": link.seconds})
        return
    say(address)
    advice = "Opening it in your browser" if not no_open and open_in_a_browser(address) else "Open it in a browser"
    say(f"{advice}. The link signs you in as the owner, once, within {duration(link.seconds)}.", "dim", stderr=True)
