"""`sidecar model`: fetch or try a model, and stop or restart its background work."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from sidecar.api.daemon import Reload
from sidecar.api.model import Backlog, ModelTrial, TryModel
from sidecar.cli.options import AsJson, Root, as_typed, ask, ask_running
from sidecar.cli.output import duration, print_fields, print_json, print_styled, progress, say, warn
from sidecar.client.location import locate, pause_marker
from sidecar.errors import InvalidRequest
from sidecar.text import counted, printable

app = typer.Typer(help="Fetch, test, pause or resume the local model.", no_args_is_help=True)


@app.command()
def pull(
    name: Annotated[str | None, typer.Argument(help="Default: your ollama.model, else a size that fits.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Download a model into Ollama."""
    from sidecar.config.load import load_settings
    from sidecar.model.from_settings import with_model

    loaded = load_settings(locate(root), os.environ)
    pulled, reason = (name, None) if name else with_model(loaded, lambda model: model.model_to_pull())
    if reason and not as_json:
        say(reason)
    with progress(in_bytes=True) as on_progress:
        with_model(loaded, lambda model: model.pull(pulled, on_progress))
    if as_json:
        print_json({"model": pulled, "reason": reason})
    else:
        say(f"Ollama has {pulled}; waiting prose goes on by itself.")


@app.command("test")
def try_model(
    paths: Annotated[list[str] | None, typer.Argument(help="Files. Default: three that many others import.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the model in use.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Describe a few files, and show the prose and the model's speed. Nothing is saved."""
    location = locate(root)
    asked = TryModel(paths=[as_typed(location, path) for path in paths or ()], model=model)
    with progress() as on_progress:
        trial = ask(location, asked, on_progress)
    if as_json:
        print_json(trial)
    else:
        _show(trial)
    if any(file.problem for file in trial.files):
        raise typer.Exit(1)


def _show(trial: ModelTrial) -> None:
    for file in trial.files:
        cost = f"  {counted(file.tokens, 'token')} in {file.seconds:.1f} s, {counted(file.calls, 'call')}"
        print_styled((printable(file.path), "bold"), (cost if file.calls else "", "dim"))
        if file.problem:
            warn(f"No prose: {file.problem}.")
        else:
            say(f"  {file.purpose or 'No purpose was valid.'}")
        for kind, lines in (("Gotcha", file.gotchas), ("Convention", file.conventions)):
            for line in lines:
                print_styled((f"  {kind}: ", "cyan"), (printable(line), ""))
        say("")
    speed, writing = trial.tokens_per_second, trial.writing_tokens_per_second
    print_fields(
        {
            "Model": trial.model,
            "GPU": None if trial.gpu_share is None else f"{trial.gpu_share:.0%} of the model",
            "Speed": f"{speed:.1f} tokens/s in all, {writing:.1f} while writing" if speed and writing else None,
            "Backlog": _time_for(trial.backlog),
            "All files": _time_for(trial.everything),
        }
    )
    for warning in trial.warnings:
        warn(warning)


def _time_for(backlog: Backlog) -> str:
    if not backlog.files:
        return "empty"
    files = counted(backlog.files, "file")
    return files if backlog.seconds is None else f"{files}, about {duration(backlog.seconds)} at one call at a time"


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
