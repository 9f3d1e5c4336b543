"""`sidecar model`: fetch the model, and stop or restart its background work."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from sidecar.api.daemon import Reload
from sidecar.cli.options import AsJson, Root, ask_running
from sidecar.cli.output import print_json, progress, say
from sidecar.client.location import locate, pause_marker
from sidecar.errors import InvalidRequest

app = typer.Typer(help="Fetch, pause or resume the local model.", no_args_is_help=True)


@app.command()
def pull(
    name: Annotated[str | None, typer.Argument(help="Default: your ollama.model, else qwen2.5-coder:14b.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Download a model into Ollama."""
    from sidecar.config.load import load_settings
    from sidecar.model.from_settings import with_model

    loaded = load_settings(locate(root), os.environ)
    with progress(in_bytes=True) as on_progress:
        pulled = with_model(loaded, lambda model: model.pull(name, on_progress))
    if as_json:
        print_json({"model": pulled})
    else:
        say(f"Ollama has {pulled}; waiting prose goes on by itself.")


@app.command()
def pause(root: Root = None, as_json: AsJson = False) -> None:
    """Stop background model work in all your daemons, and free the GPU."""
    pause_marker().parent.mkdir(parents=True, exist_ok=True)
    pause_marker().touch()
    _announce(root, as_json, "Paused in all your repositories. Facts still follow each save.")


@app.command()
def resume(root: Root = None, as_json: AsJson = False) -> None:
    """Start background model work again."""
    pause_marker().unlink(missing_ok=True)
    _announce(root, as_json, "Resumed in all your repositories.")


def _announce(root: Root, as_json: bool, message: str) -> None:
    """This repository's daemon, if there is one, is told at once; the others notice within a second."""
    with suppress(InvalidRequest):
        ask_running(locate(root), Reload())
    if as_json:
        print_json({"paused": pause_marker().exists()})
    else:
        say(message)
